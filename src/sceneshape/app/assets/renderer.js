// Draws the model with WebGL 2. The photo is projected onto what its camera saw; the rest is plain.

const CLAY = "#ddd6c9", ROOFING = "#a39488", GLASS = "#5d7488", PAVING = "#aeb0ad";
const FIGURES = { tree: PLANT, car: THING, person: THING }; // rough shapes, which the photo does not fit
const PLAIN = { roof: ROOFING, window: GLASS, door: GLASS, ground: PAVING, vegetation: PLANT, ...FIGURES };
const NONE = -1;
const SEEN_SIDE = 1536; // texels of the map of what the camera saw

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 colour;
layout(location = 2) in vec4 ids; // building, surface, object, and its number in the map of what is seen
uniform mat4 clip;
out vec3 world;
flat out vec3 plain;
flat out vec4 own;
void main() {
  gl_Position = clip * vec4(position, 1);
  world = position, plain = colour, own = ids;
}`;

const FRAGMENT_SHADER = `#version 300 es
precision highp float;
in vec3 world;
flat in vec3 plain;
flat in vec4 own;
uniform int pass; // 0: the map of what is seen, 1: faces, 2: edges
uniform mat3 toCamera;
uniform vec3 eye, chosen;
uniform vec4 lens; // the focal length and the centre, as shares of the photo's sides
uniform vec3 bend; // k1, the squared radius within which it holds, and the map's radius
uniform sampler2D photo, seen;
out vec4 result;
void main() {
  float number = abs(own.w);
  vec2 code = vec2(mod(number, 256.), floor(number / 256.)) / 255.;
  vec3 normal = normalize(cross(dFdx(world), dFdy(world)));
  vec3 point = toCamera * (world - eye);
  vec2 ray = point.xy / max(point.z, 1e-3);
  vec2 uv = ray * (1. + bend.x * min(dot(ray, ray), bend.y)) * lens.xy + lens.zw;
  vec3 pictured = texture(photo, uv).rgb;
  float matches = 0.;
  for (int i = 0; i < 4; i++) {
    vec2 at = ray / bend.z / 2. + .5 + (vec2(i / 2, i % 2) - .5) * 2. / ${SEEN_SIDE}.;
    matches += float(distance(textureLod(seen, at, 0.).xy, code) < .002);
  }
  bool shows = own.w > 0. && matches > 0. && point.z > 0. && uv == clamp(uv, 0., 1.) && dot(normal, eye - world) > 0.;
  vec3 shaded = shows ? pictured : plain * (.8 + .2 * dot(normal, vec3(-.45, -.6, .66)));
  bool picked = chosen.z >= 0. ? own.z == chosen.z : chosen.x >= 0. ? own.x == chosen.x : chosen.y >= 0. && own.y == chosen.y;
  shaded = mix(shaded, vec3(1, .62, .11), picked ? (own.y == chosen.y || chosen.z >= 0. ? .35 : .16) : 0.);
  result = pass == 0 ? vec4(code, 0, 1) : vec4(pass == 1 ? shaded : plain, 1);
}`;

/** A scene's nodes, each with its own `points` (flat) and `faces`. */
function nodesOf({ vertices, faces, nodes }) {
  const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer;
  const allPoints = new Float32Array(bytes(vertices)), allFaces = new Uint32Array(bytes(faces));
  let point = 0, face = 0;
  return nodes.map(([kind, building, surface, object, pointCount, faceCount]) => ({
    kind, building, surface, object,
    points: allPoints.subarray(point, point += 3 * pointCount),
    faces: allFaces.subarray(face, face += 3 * faceCount),
  }));
}

/** From the world to clip space, for a view with `axes` (right, down, ahead), an `eye` and `focal` lengths. */
function clipMatrix({ axes, eye, focal, near, far, flat, shift = [0, 0] }) {
  const [x, y, z] = axes.map((axis) => [...axis, -dot(axis, eye)]), one = [0, 0, 0, 1];
  const w = flat ? scaled(one, flat) : z;
  const depth = flat ? scaled(z, flat / far) : minus(scaled(z, (far + near) / (far - near)), scaled(one, 2 * far * near / (far - near)));
  return [plus(scaled(x, focal[0]), scaled(w, shift[0])), plus(scaled(y, focal[1]), scaled(w, shift[1])), depth, w];
}

const cameraAxes = () => [0, 1, 2].map((i) => pose.rotation.map((row) => row[i]));

/** Returns {load(nodes), draw(matrix)}, or null without WebGL 2. `redraw` is called when it has news. */
function createRenderer(canvas, redraw) {
  const gl = canvas.getContext("webgl2");
  if (!gl) return null;
  const program = gl.createProgram();
  for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  const uniform = (name) => gl.getUniformLocation(program, name);
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  [[3, 0], [3, 12], [4, 24]].forEach(([size, offset], index) => {
    gl.enableVertexAttribArray(index);
    gl.vertexAttribPointer(index, size, gl.FLOAT, false, 40, offset);
  });
  gl.enable(gl.DEPTH_TEST);
  gl.enable(gl.POLYGON_OFFSET_FILL);
  gl.polygonOffset(1, 1);

  const [, seen] = [1, SEEN_SIDE].map((side, unit) => {
    const texture = gl.createTexture();
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, side, side, 0, gl.RGBA, gl.UNSIGNED_BYTE, null);
    for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER]) gl.texParameteri(gl.TEXTURE_2D, filter, unit ? gl.NEAREST : gl.LINEAR);
    return texture;
  });
  const target = gl.createFramebuffer(), depths = gl.createRenderbuffer();
  gl.bindFramebuffer(gl.FRAMEBUFFER, target);
  gl.bindRenderbuffer(gl.RENDERBUFFER, depths);
  gl.renderbufferStorage(gl.RENDERBUFFER, gl.DEPTH_COMPONENT24, SEEN_SIDE, SEEN_SIDE);
  gl.framebufferRenderbuffer(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.RENDERBUFFER, depths);
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, seen, 0);

  const image = Object.assign(new Image(), { src: data.photo });
  image.onload = () => {
    gl.activeTexture(gl.TEXTURE0);
    gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, gl.RGBA, gl.UNSIGNED_BYTE, image);
    gl.generateMipmap(gl.TEXTURE_2D);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
    canvas.dataset.ready = "";
    redraw();
  };

  let corners = 0, ends = 0;
  function paint(pass, matrix, framebuffer, width, height) {
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.viewport(0, 0, width, height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.uniform1i(uniform("seen"), pass); // a texture cannot be read while it is drawn into
    gl.uniform1i(uniform("pass"), pass);
    gl.uniformMatrix4fv(uniform("clip"), true, matrix.flat());
    gl.drawArrays(gl.TRIANGLES, 0, corners);
  }

  function load(nodes) {
    const values = [], numbers = new Map();
    const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16) / 255);
    for (const { kind, building, surface, object, points, faces } of nodes) {
      const key = surface ?? `object ${object}`; // a window counts as its wall
      if (!numbers.has(key)) numbers.set(key, numbers.size + 1);
      const rest = [...rgb(Object.hasOwn(PLAIN, kind) ? PLAIN[kind] : CLAY), building ?? NONE, surface ?? NONE, object ?? NONE, numbers.get(key) * (Object.hasOwn(FIGURES, kind) ? -1 : 1)];
      for (const index of faces) values.push(points[3 * index], points[3 * index + 1], points[3 * index + 2], ...rest);
    }
    corners = values.length / 10;
    for (const building of scene.buildings) for (const block of building.blocks) {
      const uprights = block.walls.map((wall) => [wall.foot[0], topOf(building, block, wall)[0]]);
      const eaves = block.slopes.flatMap((slope) => slope.map((point, i) => [slope.at(i - 1), point]));
      for (const point of [...uprights, ...eaves].flat()) values.push(...point, 0.25, 0.25, 0.27, NONE, NONE, NONE, 0);
    }
    ends = values.length / 10 - corners;
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(values), gl.STATIC_DRAW);

    const { width, height, focal, centre, k1 } = camera, axes = cameraAxes();
    const radius = Math.max(...[[0, 0], [width, height]].flatMap((pixel) => rayThrough(pixel).slice(0, 2).map(Math.abs))) * 1.05;
    gl.uniformMatrix3fv(uniform("toCamera"), true, axes.flat());
    gl.uniform3fv(uniform("eye"), pose.position);
    gl.uniform4f(uniform("lens"), focal / width, focal / height, centre[0] / width, centre[1] / height);
    gl.uniform3f(uniform("bend"), k1, lensLimit(), radius);
    const view = { axes, eye: pose.position, focal: [1 / radius, 1 / radius], near: scene.distance / 100, far: 2 * scene.limits.far };
    paint(0, clipMatrix(view), target, SEEN_SIDE, SEEN_SIDE);
  }

  function draw(matrix) {
    gl.uniform3f(uniform("chosen"), selection.building ?? NONE, selection.surface ?? NONE, selection.object ?? NONE);
    paint(1, matrix, null, canvas.width, canvas.height);
    gl.uniform1i(uniform("pass"), 2);
    gl.drawArrays(gl.LINES, corners, ends);
  }

  return { load, draw };
}
