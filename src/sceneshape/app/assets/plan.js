// The plan from above. Its x is the world's X and its y the world's -Y, in metres.

const inPlan = ([x, y]) => [x, -y];
const PLANT = "#5f9e6e", THING = "#9a93a8";
const isPlant = (thing) => thing.name === "tree" || thing.porous;
const footprintOf = (block) => block.walls.flatMap((wall) => wall.foot.slice(0, -1)).map(inPlan);

function outlineInPlan(thing) {
  if (thing.ring) return thing.ring.map(inPlan);
  if (!isPlant(thing)) return thing.corners.slice(0, 4).map(inPlan);
  return Array.from({ length: 20 }, (_, i) => plus(inPlan(thing.position), scaled([Math.cos(i * Math.PI / 10), Math.sin(i * Math.PI / 10)], thing.size[0] / 2)));
}

/** What is at a point: a building's number comes first, then a wall, then what encloses it. */
function placeInPlan(point, element) {
  const near = 8 * plan.px, walls = [];
  for (const building of scene.buildings) for (const block of building.blocks) for (const wall of block.walls) {
    const gap = distanceTo(wall.foot.map(inPlan), point), inside = encloses(footprintOf(block), point);
    walls.push({ building: building.id, surface: wall.id, block: block.id, gap, inside });
  }
  walls.sort((a, b) => (a.gap - a.inside * near / 4) - (b.gap - b.inside * near / 4));
  const wall = walls.find(({ gap }) => gap < near), within = walls.find(({ inside }) => inside);
  const other = [...scene.things, ...scene.sheets].find((each) => {
    const outline = outlineInPlan(each);
    return encloses(outline, point) || distanceTo([...outline, outline[0]], point) < near / 2;
  });
  const tagged = element?.closest("[data-building]");
  const hit = tagged ? { building: +tagged.dataset.building }
    : wall ? { building: wall.building, surface: wall.surface }
    : within ? { building: within.building, surface: within.block }
    : { object: other?.id, surface: other?.surface };
  return { view: plan, ground: inPlan(point), hit, wall: wall ?? within };
}

const plan = new Stage(byId("plan"), [0, 0, 1, 1], placeInPlan);

(() => {
  const drawing = plan.layer(), marks = plan.layer(), tags = plan.layer();

  function padded(points) {
    const box = boundsOf(points), margin = 0.1 * Math.max(box[2] - box[0], box[3] - box[1], 10);
    return box.map((each, i) => each + (i < 2 ? -margin : margin));
  }

  function draw() {
    const eye = inPlan(pose.position), others = [...scene.sheets, ...scene.things];
    const sides = [0, camera.width].map((x) => inPlan(toWorld(scaled(rayThrough([x, camera.height / 2]), 3 * scene.distance))));
    const walls = (assumed) => scene.buildings.flatMap(wallsOf).filter((wall) => wall.assumed === assumed).map((wall) => polyline(wall.foot.map(inPlan))).join("");
    fill(drawing,
      shape({ d: polyline([sides[0], eye, sides[1]]), colour: "var(--accent)", style: "thin dashed" }),
      others.map((each) => shape({ d: ring(outlineInPlan(each)), colour: isPlant(each) ? PLANT : THING, style: "tinted thin" })),
      scene.buildings.flatMap((building) => building.blocks.flatMap((block) => block.slopes.map((slope) =>
        shape({ d: ring(slope.map(inPlan)), colour: colourOf(building), style: "filled thin" })))),
      shape({ d: walls(true), colour: "var(--soft)", style: "thin dashed" }), shape({ d: walls(false), colour: "var(--ink)" }),
      shape({ d: `M${eye}h0`, colour: "var(--accent)", style: "dot" }));
    fill(tags, scene.buildings.map((building) => tag(inPlan(building.centre), building)));
    const kinds = [["var(--accent)", "camera"], others.some(isPlant) && [PLANT, "plants"], others.some((each) => !isPlant(each)) && [THING, "things"]];
    fill(byId("plan-legend"), legendOf(kinds.filter(Boolean)), html("span", {}, "━ seen wall"), html("span", {}, "┅ guessed"));

    const built = scene.buildings.flatMap((building) => building.blocks.flatMap(footprintOf));
    const all = [eye, middle(sides).map((each, i) => (each + 2 * eye[i]) / 3), ...built, ...others.flatMap(outlineInPlan)];
    const first = plan.bounds[2] === 1;
    plan.bounds = padded(all);
    if (first) plan.frame(padded((built.length ? [eye, ...built] : all).filter((point) => norm(minus(point, eye)) < 2.5 * scene.distance + 10)));
  }

  function outlines() {
    const { wall, thing } = resolved(), sheet = scene.sheets.find(({ surface }) => surface === selection.surface);
    if (wall) return wall.foot.map(inPlan);
    const outline = thing || sheet ? outlineInPlan(thing ?? sheet) : [];
    return [...outline, ...outline.slice(0, 1)];
  }

  plan.reveal = () => plan.bring([...outlines(), ...resolved().building?.blocks.flatMap(footprintOf) ?? []]);
  plan.onView = () => {
    const most = 90 * plan.px, power = 10 ** Math.floor(Math.log10(most));
    const metres = +(power * [5, 2, 1].find((step) => step * power <= most)).toPrecision(1);
    Object.assign(byId("scale-bar"), { textContent: `${metres} m`, style: `width:${metres / plan.px}px` });
  };
  watch(["scene"], draw);
  watch(["scene", "selection"], () => fill(marks, shape({ d: polyline(outlines()), colour: CHOSEN, style: "bold" })));
})();
