// The plan from above, with its grid and scale bar. Its units are metres; its y is the world's -Y.

const LONGEST_BAR = 110; // screen pixels
const plan = new Stage(byId("plan"), data.plan.bounds);
const inPlan = (point) => { const [x, y] = toWorld(point); return [x, -y]; };

const grid = plan.layer().appendChild(svg("path", { class: "grid" }));
plan.layer().append(...data.plan.shapes.map(shape));
const pickedInPlan = plan.layer();
plan.layer().append(
  ...data.plan.labels.map(([point, id]) => pinned(point, svg("circle", { r: 9 }), svg("text", { y: 4 }, `${id}`))),
  ...data.walls.map(({ id }, i) => svg("path", { d: data.plan.walls[i], class: "target", "data-wall": id })),
);
byId("plan-legend").append(...legendItems(data.plan.legend));

plan.onView = () => {
  const longest = LONGEST_BAR * plan.px, power = 10 ** Math.floor(Math.log10(longest));
  const step = [5, 2, 1].map((digit) => digit * power).find((metres) => metres <= longest);
  byId("scale-bar").textContent = `${+step.toPrecision(1)} m`;
  byId("scale-bar").style.width = `${step / plan.px}px`;
  const [x0, y0] = plan.corner, [x1, y1] = plus(plan.corner, plan.size), lines = [];
  for (let x = Math.ceil(x0 / step) * step; x < x1; x += step) lines.push(`M${x},${y0}V${y1}`);
  for (let y = Math.ceil(y0 / step) * step; y < y1; y += step) lines.push(`M${x0},${y}H${x1}`);
  grid.setAttribute("d", lines.join(""));
};
