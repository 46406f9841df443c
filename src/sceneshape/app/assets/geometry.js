// From pixels to metres, as `sceneshape.camera`, `forms` and `geometry.lengths` do it.

const { camera, world } = data;
const dot = (a, b) => a.reduce((sum, each, i) => sum + each * b[i], 0);
const scaled = (a, factor) => a.map((each) => each * factor);
const plus = (a, b) => a.map((each, i) => each + b[i]);
const minus = (a, b) => a.map((each, i) => each - b[i]);
const norm = (a) => Math.hypot(...a);
const unit = (a) => scaled(a, 1 / Math.max(norm(a), 1e-12));
const cross = ([a, b, c], [d, e, f]) => [b * f - c * e, c * d - a * f, a * e - b * d];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const toWorld = (point) => world.rotation.map((axis) => dot(axis, minus(point, world.origin)));
const fromWorld = (point) => world.rotation.map((axis, i) => scaled(axis, point[i])).reduce(plus, world.origin);

function rayThrough(pixel) {
  const flat = scaled(minus(pixel, camera.centre), 1 / camera.focal);
  const bend = Math.max(camera.k1 * dot(flat, flat), -0.14);
  let factor = 1 - bend;
  for (let step = 0; step < 4; step++) {
    const square = bend * factor * factor;
    factor -= (factor * (1 + square) - 1) / (1 + 3 * square);
  }
  return [...scaled(flat, factor), 1];
}

function project([x, y, z]) {
  const flat = [x / z, y / z];
  return plus(scaled(flat, camera.focal * (1 + camera.k1 * dot(flat, flat))), camera.centre);
}

/** Each form's plane where a ray meets it: the points with normal · point + distance = 0. */
const TANGENTS = {
  plane: (form) => form,

  extrusion({ axis, points }, ray) {
    const flat = points.map((point) => minus(point, scaled(axis, dot(point, axis))));
    const side = (a, b) => dot(cross(a, b), axis), turn = side(flat[0], flat[1]);
    let i = 0;
    while (i < flat.length - 2 && side(flat[i + 1], ray) * turn > 0) i++;
    const normal = unit(cross(minus(flat[i + 1], flat[i]), axis)), offset = dot(normal, flat[i]);
    return { normal: scaled(normal, -Math.sign(offset)), distance: Math.abs(offset) };
  },

  relief({ bounds: [x0, y0, x1, y1], depths }, ray) {
    const rows = depths.length, columns = depths[0].length;
    const dx = (x1 - x0) / (columns - 1), dy = (y1 - y0) / (rows - 1);
    const x = clamp(ray[0], x0, x1), y = clamp(ray[1], y0, y1);
    const j = Math.min(Math.floor((x - x0) / dx), columns - 2), u = (x - x0) / dx - j;
    const i = Math.min(Math.floor((y - y0) / dy), rows - 2), v = (y - y0) / dy - i;
    const [a, b, c, d] = [[0, 0], [0, 1], [1, 0], [1, 1]].map(([m, n]) => 1 / depths[i + m][j + n]);
    const top = a + (b - a) * u, bottom = c + (d - c) * u, value = top + (bottom - top) * v;
    const gx = ((b - a) * (1 - v) + (d - c) * v) / dx, gy = (bottom - top) / dy;
    const normal = unit([-gx, -gy, gx * x + gy * y - value]);
    return { normal, distance: -dot(normal, ray) / value };
  },
};

/** What a part is at a pixel: {part, point, normal}, or null at the horizon. */
function spotOn(part, pixel) {
  const ray = rayThrough(pixel), { normal, distance } = TANGENTS[part.form.type](part.form, ray);
  const depth = distance / -dot(normal, ray);
  return depth > 0 && depth < data.far ? { part, point: scaled(ray, depth), normal } : null;
}

const hitTester = document.createElement("canvas").getContext("2d");
hitTester.lineWidth = 2 * data.seam;

/** The part that is seen at a pixel; undefined for sky. */
function partAt([x, y]) {
  const shape = (part) => (part.shape ??= new Path2D(part.outline));
  return data.parts.findLast((part) => hitTester.isPointInPath(shape(part), x, y, "evenodd"))
    ?? data.parts.findLast((part) => hitTester.isPointInStroke(shape(part), x, y));
}

/** The metres between two spots, and their standard deviation. */
function lengthBetween(spots) {
  const span = minus(spots[1].point, spots[0].point), metres = norm(span), direction = unit(span);
  const errors = [camera.scale_sigma * metres, camera.focal_sigma * span[2] * direction[2]];
  const levers = new Map();
  spots.forEach(({ part, point, normal }, end) => {
    const slide = dot(direction, point) / Math.min(dot(normal, point), -1e-9);
    const pixel = point[2] * data.pixel_sigma / camera.focal;
    errors.push(...scaled(minus(direction, scaled(normal, slide)), pixel).slice(0, 2));
    const lever = [dot(direction, point), ...scaled(minus(point, part.pivot), slide)];
    levers.set(part, plus(levers.get(part) ?? [0, 0, 0, 0], scaled(lever, end ? 1 : -1)));
  });
  for (const [{ sigmas: [distance, degrees] }, [along, ...turn]] of levers) {
    errors.push(distance * along, degrees * Math.PI / 180 * norm(turn));
  }
  return { metres, sigma: norm(errors) };
}
