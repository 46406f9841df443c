// From pixels to metres, as `core.camera`, `core.forms` and `derived.lengths` do it.

const dot = (a, b) => a.reduce((sum, each, i) => sum + each * b[i], 0);
const scaled = (a, factor) => a.map((each) => each * factor);
const plus = (a, b) => a.map((each, i) => each + b[i]);
const minus = (a, b) => a.map((each, i) => each - b[i]);
const norm = (a) => Math.hypot(...a);
const unit = (a) => scaled(a, 1 / Math.max(norm(a), 1e-12));
const cross = ([a, b, c], [d, e, f]) => [b * f - c * e, c * d - a * f, a * e - b * d];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const middle = (points) => scaled(points.reduce(plus), 1 / points.length);
const between = (a, b, share) => plus(a, scaled(minus(b, a), share));

const toWorld = (point) => plus(pose.rotation.map((axis) => dot(axis, point)), pose.position);
const fromWorld = (point) => minus(point, pose.position).map((each, i) => scaled(pose.rotation[i], each)).reduce(plus);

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

/** The squared radius of rays within which the lens's distortion is known. */
const lensLimit = () => Math.max(...[[0, 0], [camera.width, camera.height]].map((pixel) => norm(rayThrough(pixel)) ** 2 - 1));

/** The pixel of a world point, which may be beyond the frame; null if it is behind the camera. */
function pixelOf(point) {
  const [x, y, z] = fromWorld(point), flat = [x / z, y / z];
  if (z < 0.03 * Math.hypot(x, y)) return null;
  const bend = camera.k1 && camera.k1 * Math.min(dot(flat, flat), lensLimit());
  return plus(scaled(flat, camera.focal * (1 + bend)), camera.centre);
}

const inPhoto = (pixel) => pixel && pixel[0] >= 0 && pixel[1] >= 0 && pixel[0] <= camera.width && pixel[1] <= camera.height;

/** The pixels along a line of world points, which the lens may bend. Null where it is out of sight. */
function pixelsAlong(points) {
  const steps = Math.ceil(24 / points.length) * 2;
  const samples = points.slice(1).flatMap((end, i) => Array.from({ length: steps }, (_, k) => between(points[i], end, k / steps)));
  return [...samples, points.at(-1)].map(pixelOf);
}

/** Whether a ring of points encloses a point. */
function encloses(ring, [x, y]) {
  return ring.filter(([ax, ay], i) => {
    const [bx, by] = ring.at(i - 1);
    return ay > y !== by > y && x < ax + (y - ay) * (bx - ax) / (by - ay);
  }).length % 2 === 1;
}

/** The distance from a point to a line of points. */
function distanceTo(line, point) {
  return Math.min(...line.slice(1).map((end, i) => {
    const step = minus(end, line[i]), share = dot(minus(point, line[i]), step) / (dot(step, step) || 1);
    return norm(minus(between(line[i], end, clamp(share, 0, 1)), point));
  }));
}

/** Each form's plane where a ray meets it: the points with normal · point + distance = 0. */
const TANGENTS = {
  plane: (form) => form,

  facets({ normals, distances }, ray) {
    const depth = ({ normal, distance }) => distance / Math.max(-dot(normal, ray), 1e-9);
    return normals.map((normal, i) => ({ normal, distance: distances[i] })).reduce((a, b) => depth(b) > depth(a) ? b : a);
  },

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
  return depth > 0 && depth < scene.limits.far ? { part, point: scaled(ray, depth), normal } : null;
}

const hitTester = document.createElement("canvas").getContext("2d");
hitTester.lineWidth = 2 * scene.limits.seam;

/** The part that is seen at a pixel; undefined for sky. */
function partAt([x, y], parts = scene.parts) {
  const shape = (part) => (part.shape ??= new Path2D(part.outline));
  return parts.findLast((part) => hitTester.isPointInPath(shape(part), x, y, "evenodd"))
    ?? parts.findLast((part) => hitTester.isPointInStroke(shape(part), x, y));
}

/** The metres between two spots, and their standard deviation. */
function lengthBetween(spots) {
  const span = minus(spots[1].point, spots[0].point), metres = norm(span), direction = unit(span);
  const errors = [camera.scale_sigma * metres, camera.focal_sigma * span[2] * direction[2]];
  const levers = new Map();
  spots.forEach(({ part, point, normal }, end) => {
    const slide = dot(direction, point) / Math.min(dot(normal, point), -1e-9);
    const pixel = point[2] * scene.limits.pixel_sigma / camera.focal;
    errors.push(...scaled(minus(direction, scaled(normal, slide)), pixel).slice(0, 2));
    const lever = [dot(direction, point), ...scaled(minus(point, part.pivot), slide)];
    levers.set(part, plus(levers.get(part) ?? [0, 0, 0, 0], scaled(lever, end ? 1 : -1)));
  });
  for (const [{ sigmas: [distance, degrees] }, [along, ...turn]] of levers) {
    errors.push(distance * along, degrees * Math.PI / 180 * norm(turn));
  }
  return { metres, sigma: norm(errors) };
}
