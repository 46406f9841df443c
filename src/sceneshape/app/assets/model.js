// The 3D model, on three.js. It is drawn only when something changes.

const POLE_MARGIN = 0.08; // radians that the orbit keeps from straight up and down
const inModel = (point) => { const [x, y, z] = toWorld(point); return new THREE.Vector3(x, z, -y); };
const cssColour = (name) => new THREE.Color(getComputedStyle(document.body).getPropertyValue(name).trim()).convertSRGBToLinear();

/** The owner may set `onClick(spot)`. Without WebGL the view says so, and all else still works. */
class Model {
  scene = new THREE.Scene();
  eye = new THREE.PerspectiveCamera(45, 1, 0.1, 5 * data.far);
  groups = new Map();

  constructor(frame) {
    this.frame = frame;
    const canvas = html("canvas"), context = canvas.getContext("webgl2", { antialias: true });
    if (!context) {
      frame.append(html("p", { class: "soft" }, "The 3D view needs WebGL, which this browser has turned off."));
      return;
    }
    this.renderer = new THREE.WebGLRenderer({ canvas, context, alpha: true });
    this.renderer.outputEncoding = THREE.sRGBEncoding;
    frame.append(canvas);
    this.listen(canvas);
    viewButtons(frame, [
      ["As photographed", "Look from the camera", () => this.fromCamera()],
      ["Overview", "Look from above", () => this.overview()],
    ]);
    this.overview();
    const bytes = Uint8Array.from(atob(data.model), (letter) => letter.charCodeAt(0));
    new THREE.GLTFLoader().parse(bytes.buffer, "", (gltf) => this.loaded(gltf.scene));
    new ResizeObserver(() => this.redraw()).observe(frame);
  }

  loaded(root) {
    this.root = root;
    root.traverse(({ material }) => {
      if (material?.map) material.map.anisotropy = 4;
    });
    this.scene.add(root, this.cameraMark());
    this.frame.dataset.ready = "";
    this.redraw();
  }

  cameraMark() {
    const { width, height } = data, depth = 0.06 * norm(data.focus);
    const corners = [[0, 0], [width, 0], [width, height], [0, height]].map((pixel) => scaled(rayThrough(pixel), depth));
    const ends = corners.flatMap((corner, i) => [[0, 0, 0], corner, corner, corners[(i + 1) % 4]]);
    const lines = new THREE.BufferGeometry().setFromPoints(ends.map(inModel));
    return (this.mark = new THREE.LineSegments(lines, new THREE.LineBasicMaterial({ color: cssColour("--accent") })));
  }

  listen(canvas) {
    const controls = (this.controls = new THREE.TrackballControls(this.eye, canvas));
    Object.assign(controls, { staticMoving: true, rotateSpeed: 1.6, zoomSpeed: 2.5, panSpeed: 0.6, keys: [] });
    Object.assign(controls, { minDistance: 0.2, maxDistance: 2 * data.far });
    let pressed = null;
    const place = (event) => [event.clientX, event.clientY];
    this.frame.addEventListener("pointerdown", (event) => {
      controls.handleResize();
      pressed = event.isPrimary && event.button === 0 ? place(event) : null;
    }, { capture: true });
    this.frame.onpointermove = this.frame.onwheel = (event) => {
      if (!event.buttons && event.type !== "wheel") return;
      if (pressed && norm(minus(place(event), pressed)) > CLICK_SLOP) pressed = null;
      controls.update();
      this.orbit(0, 0, 1);
    };
    canvas.addEventListener("pointerup", (event) => pressed && this.click(event));
    this.frame.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || !(event.key in ARROWS || event.key in ZOOM_KEYS)) return;
      event.preventDefault();
      this.orbit(...scaled(ARROWS[event.key] ?? [0, 0], 0.1), 1 / (ZOOM_KEYS[event.key] ?? 1));
    };
  }

  /** Turns about the target, and keeps the horizon level as a trackball alone would not. */
  orbit(aside, down, farther) {
    const { target } = this.controls;
    const offset = new THREE.Spherical().setFromVector3(this.eye.position.clone().sub(target));
    offset.set(offset.radius * farther, clamp(offset.phi + down, POLE_MARGIN, Math.PI - POLE_MARGIN), offset.theta + aside);
    this.eye.position.setFromSpherical(offset).add(target);
    this.eye.up.set(0, 1, 0);
    this.eye.lookAt(target);
    this.redraw();
  }

  fromCamera() {
    this.eye.position.copy(inModel([0, 0, 0]));
    this.controls.target.copy(inModel(scaled(rayThrough([data.width / 2, data.height / 2]), data.focus[2])));
    this.orbit(0, 0, 1);
  }

  overview() {
    const eye = inModel([0, 0, 0]), focus = inModel(data.focus);
    this.controls.target.lerpVectors(focus, eye, 0.2);
    this.eye.position.copy(eye).setY(Math.max(eye.y, this.controls.target.y));
    // Turning toward the front of the main wall shows more of it.
    const bearing = Math.atan2(eye.x - focus.x, eye.z - focus.z);
    this.orbit(bearing > 0 ? -0.35 : 0.35, -0.42, 1.9);
  }

  click({ offsetX, offsetY }) {
    const caster = new THREE.Raycaster(), { clientWidth, clientHeight } = this.frame;
    caster.setFromCamera({ x: 2 * offsetX / clientWidth - 1, y: 1 - 2 * offsetY / clientHeight }, this.eye);
    const [hit] = this.root ? caster.intersectObject(this.root, true) : [];
    const part = hit && this.partOf(hit.object);
    if (!part) return this.onClick?.(null);
    const point = fromWorld([hit.point.x, -hit.point.z, hit.point.y]);
    const { normal } = TANGENTS[part.form.type](part.form, scaled(point, 1 / point[2]));
    this.onClick?.({ part, point, normal });
  }

  /** The part that a node, or its nearest ancestor, stands for. */
  partOf(node) {
    const is = (part) => part.key in node.userData && part.id === node.userData[part.key];
    return node && (data.parts.find(is) ?? this.partOf(node.parent));
  }

  /** Shows `objects` in place of those last shown under that name. */
  replace(name, objects) {
    this.scene.remove(...(this.groups.get(name) ?? []));
    this.groups.set(name, objects);
    for (const object of objects) this.scene.add(object);
    this.redraw();
  }

  highlight(part) {
    const material = new THREE.MeshBasicMaterial({
      color: cssColour("--pick"), transparent: true, opacity: 0.3, polygonOffset: true, polygonOffsetUnits: -4,
    });
    const copies = [];
    this.root?.traverse((node) => {
      if (!part || !node.isMesh || this.partOf(node) !== part) return;
      const copy = new THREE.Mesh(node.geometry, material);
      copy.applyMatrix4(node.matrixWorld);
      copies.push(copy);
    });
    this.replace("wall", copies);
  }

  /** Draws each list of one or two camera-frame points. */
  rulers(lists) {
    const look = { color: cssColour("--ruler"), depthTest: false, transparent: true };
    this.replace("rulers", lists.flatMap((points) => {
      const geometry = new THREE.BufferGeometry().setFromPoints(points.map(inModel));
      const ends = new THREE.PointsMaterial({ ...look, size: 8, sizeAttenuation: false });
      return [new THREE.Line(geometry, new THREE.LineBasicMaterial(look)), new THREE.Points(geometry, ends)];
    }));
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      const { clientWidth, clientHeight } = this.frame;
      if (!this.root || !clientWidth || !clientHeight) return;
      // The whole of the photo's field of view fits, whatever the frame's shape.
      const aspect = clientWidth / clientHeight, half = Math.max(data.height, data.width / aspect) / 2;
      Object.assign(this.eye, { aspect, fov: clamp(2 * Math.atan(half / camera.focal) * 180 / Math.PI, 15, 90) });
      this.eye.near = this.eye.position.distanceTo(this.controls.target) / 100;
      this.eye.updateProjectionMatrix();
      this.mark.visible = this.eye.position.distanceTo(inModel([0, 0, 0])) > 0.01;
      this.renderer.setDrawingBufferSize(clientWidth, clientHeight, Math.min(devicePixelRatio, 2));
      this.renderer.render(this.scene, this.eye);
    });
  }
}

const model = new Model(byId("model"));
