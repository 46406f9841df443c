// The task of picking a wall, to see its measurements and the objects that support it.

const wallTask = (() => {
  const onPhoto = photo.layer();
  const PICK = "var(--pick)";
  const table = (rows) => html("dl", {}, rows.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
  const section = ({ title, rows, note }) => [
    title && html("h3", {}, title), rows.length > 0 && table(rows), note && html("p", { class: "soft" }, note)];

  const items = data.walls.map((wall) => {
    const onclick = () => pick(details.hidden ? wall.id : null);
    const details = html("div", { class: "details" }, wall.sections.flatMap(section));
    const button = html("button", { onclick },
      html("b", {}, wall.name), html("span", { class: "soft" }, wall.summary),
      html("span", { class: "badge", "data-word": wall.word }, wall.word));
    return { wall, button, details };
  });

  function pick(id) {
    const picked = items.find(({ wall }) => wall.id === id), wall = picked?.wall;
    const part = data.parts.find((each) => each.key === "surface" && each.id === id);
    for (const { button, details } of items) {
      details.hidden = details !== picked?.details;
      button.setAttribute("aria-expanded", !details.hidden);
    }
    onPhoto.replaceChildren(...(wall ? [
      stroke(part.outline, PICK, "tinted"),
      shape({ d: wall.supports, colour: "#fff" }),
      ...wall.facades.flatMap(({ d, at, name }) => [shape({ d, colour: PICK, style: "dashed" }), caption(at, name)]),
    ] : []));
    pickedInPlan.replaceChildren(...(wall ? [shape({ d: data.plan.walls[items.indexOf(picked)], colour: PICK, style: "bold" })] : []));
    model.highlight(wall && part);
    if (picked && matchMedia("(min-width: 761px)").matches) picked.button.parentNode.scrollIntoView({ block: "nearest" });
  }

  byId("walls").append(...items.map(({ button, details }) => html("li", {}, button, details)));
  byId("walls-help").textContent = items.length ? "Pick a wall here, or click it in any view." : "No wall was found in this photo.";
  pick(null);

  const pickPart = (part) => pick(part?.key === "surface" ? part.id : null);
  return {
    pick,
    clickPhoto: (pixel) => pickPart(partAt(pixel)),
    clickModel: (spot) => pickPart(spot?.part),
    leave: () => pick(null),
  };
})();
