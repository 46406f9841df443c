// The handles by which the selection is dragged, in the photo and in the plan.

(() => {
  const layers = new Map([photo, plan].map((stage) => [stage, { guide: stage.layer(), handles: stage.layer() }]));
  const GRIPS = {
    corner: () => svg("circle", { class: "grip", r: 5 }),
    level: () => svg("rect", { class: "grip", x: -10, y: -3.5, width: 20, height: 7, rx: 3.5 }),
    upright: () => svg("rect", { class: "grip", x: -3.5, y: -10, width: 7, height: 20, rx: 3.5 }),
    whole: () => svg("rect", { class: "grip", x: -4.5, y: -4.5, width: 9, height: 9, transform: "rotate(45)" }),
  };
  const reach = matchMedia("(pointer: coarse)").matches ? 18 : 11; // screen pixels
  let dragging = false;

  /** `editAt(point)` is the edit that puts the handle there. */
  function handle(stage, name, help, grip, from, editAt) {
    if (!from) return null;
    const element = pinned(from, { class: "handle", "data-handle": name },
      svg("title", {}, help), svg("circle", { r: reach, fill: "transparent" }), GRIPS[grip]());
    element.drag = (grabbed) => {
      const to = (point) => plus(from, minus(point, grabbed)), { guide } = layers.get(stage);
      let active = true;
      const escape = (event) => event.key === "Escape" && (event.stopPropagation(), cancel());
      function end() {
        removeEventListener("keydown", escape, true);
        active = dragging = false;
        fill(guide);
        draw();
      }
      function cancel() {
        if (dragging) session.preview(null), prompt(tool.help);
        end();
      }
      addEventListener("keydown", escape, true);
      return {
        cancel,
        move(point) {
          if (!active) return;
          dragging = true;
          for (const { handles } of layers.values()) handles.setAttribute("opacity", 0);
          fill(guide, stroke(polyline([from, to(point)]), "#fff", "thin dashed"), crosshair(to(point)));
          session.preview(adding("edits", editAt(to(point))));
        },
        drop(point) {
          if (active && dragging) edit(editAt(to(point)));
          end();
        },
      };
    };
    return element;
  }

  /** The middle of what the photo shows of a line; or the nearest pixel of its frame. */
  function onLine(points) {
    const pixels = pixelsAlong(points).filter(Boolean), inside = pixels.filter(inPhoto);
    const framed = (pixel) => [clamp(pixel[0], 0, camera.width), clamp(pixel[1], 0, camera.height)];
    const [line, size] = inside.length ? [inside, inside.length] : [pixels, pixels.length];
    return size ? framed(line[size >> 1]) : null;
  }

  const visible = (point) => inPhoto(pixelOf(point)) ? pixelOf(point) : null;
  const ENDS = [["left", 0], ["right", -1]];

  function wallInPhoto({ building, block, wall }) {
    const top = topOf(building, block, wall), by = (more) => (pixel) => ({ ...more, ...anchor(wall), pixel: rounded(pixel) });
    const pitched = block.figures.roof.value !== "flat";
    const ridge = pitched && handle(photo, "ridge", "The ridge", "whole", onLine([block.summit, block.summit]), by({ edit: "ridge" }));
    if (!wall.at) return [ridge];
    return [
      ridge,
      ENDS.map(([end, i]) => [
        handle(photo, `foot-${end}`, "This corner, on the ground", "corner", visible(wall.foot.at(i)), by({ edit: "corner", end })),
        handle(photo, `top-${end}`, "This corner, at the eaves", "corner", visible(top.at(i)), by({ edit: "corner", end, top: true })),
        handle(photo, `edge-${end}`, "Where the wall ends", "upright", onLine([wall.foot.at(i), top.at(i)]), by({ edit: "edge", end })),
      ]),
      handle(photo, "foot", "Where the wall meets the ground: this sets its distance", "level", onLine(wall.foot), by({ edit: "foot" })),
      handle(photo, "eaves", "The eaves", "level", onLine(top), by({ edit: "eaves" })),
    ];
  }

  function blockInPlan({ building, block }) {
    const corners = scene.buildings.filter((other) => other !== building).flatMap(wallsOf).map((wall) => inPlan(wall.foot[0]));
    const snapped = (point) => corners.find((corner) => norm(minus(corner, point)) < 6 * plan.px) ?? point;
    const by = (wall, more) => (point) => ({ ...more, ...anchor(wall), plan: session.planPoint(inPlan(snapped(point))) });
    const turned = (point) => ({ edit: "roof", roof: block.figures.roof.value, ...anchor(wallAlong(block, minus(inPlan(point), block.summit))) });
    return [
      block.walls.map((wall) => {
        const line = wall.foot.map(inPlan), half = (line.length - 1) / 2;
        return [
          handle(plan, `wall-${wall.id}`, "This wall", "whole", middle([line[Math.floor(half)], line[Math.ceil(half)]]), by(wall, { edit: "shift" })),
          handle(plan, `corner-${wall.id}`, "This corner", "corner", line[0], by(wall, { edit: "corner", end: "left" })),
        ];
      }),
      block.facing != null && handle(plan, "ridge", "The ridge: drag it round", "level", inPlan(between(block.summit, block.ridge[0], 0.55)), turned),
    ];
  }

  function openingInPhoto(opening) {
    const corners = opening.corners.map(pixelOf), centre = corners.every(Boolean) && middle(corners);
    if (!centre || !["window", "door"].includes(opening.name)) return [];
    const set = (a, b) => ({ edit: "opening", opening: opening.name, corners: [a, b].map(rounded), at: rounded(centre) });
    const wall = resolved({ surface: opening.surface }).part, origin = wall && spotOn(wall, centre);
    function moved(pixel) { // it keeps its size in metres
      const there = origin && spotOn(wall, pixel);
      const shifted = (i) => there && pixelOf(plus(opening.corners[i], minus(toWorld(there.point), toWorld(origin.point))));
      return set(...[0, 2].map((i) => shifted(i) || plus(corners[i], minus(pixel, centre))));
    }
    return [
      corners.map((corner, i) => handle(photo, `opening-${i}`, "This corner", "corner", corner, (pixel) => set(corners[(i + 2) % 4], pixel))),
      handle(photo, "opening", "Move it", "whole", centre, moved),
    ];
  }

  function draw() {
    if (dragging) return;
    const chosen = tool === selectTool ? resolved() : {}, { opening, thing, wall } = chosen;
    const moved = thing && { edit: "thing", thing: thing.name, id: thing.id, at: pixelOf(middle(thing.corners)) };
    fill(layers.get(photo).handles, opening ? openingInPhoto(opening) : wall ? wallInPhoto(chosen)
      : thing && handle(photo, "thing", "Its foot", "whole", onLine([thing.position, thing.position]), (pixel) => ({ ...moved, pixel: rounded(pixel) })));
    fill(layers.get(plan).handles, wall && !opening ? blockInPlan(chosen)
      : thing && handle(plan, "thing", "Move it", "whole", inPlan(thing.position), (point) => ({ ...moved, plan: session.planPoint(inPlan(point)) })));
    for (const { handles } of layers.values()) handles.removeAttribute("opacity");
  }

  watch(["scene", "selection", "tool"], draw);
})();

/** The wall of a block that runs most nearly along a direction, and of those the one to its right. */
function wallAlong(block, [x, y]) {
  const along = (wall) => dot(unit(minus(wall.foot.at(-1), wall.foot[0]).slice(0, 2)), [x, y]);
  return block.walls.reduce((best, wall) => along(wall) > along(best) ? wall : best);
}
