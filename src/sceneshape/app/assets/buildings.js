// The panel of buildings, and of whatever else is selected.

const FIGURE_NAMES = { width: "Width", height: "Height", storeys: "Storeys", depth: "Depth", roof: "Roof", ridge: "Ridge" };
const FIGURE_HELP = { height: "From the foot to the eaves", ridge: "From the foot to the top of the roof", storeys: "Without cellars and attics" };
const isLength = (name) => !["storeys", "roof"].includes(name);
const figuresOf = (building, block) => ({ ...building.figures, ...block.figures });

/** What the photo shows of a figure that is unknown, if anything. */
const boundText = (name, { least }) => least && `at least ${isLength(name) ? `${least.toFixed(1)} m` : least}`;

function figureText(name, { value, word, sigma, least }) {
  if (word === "unknown") return boundText(name, { least }) || "unknown";
  const error = sigma >= 0.05 ? ` ± ${sigma.toFixed(1)}` : "";
  const text = isLength(name) ? `${word === "set" && !error ? +value.toFixed(2) : value.toFixed(1)}${error} m` : `${value}`;
  return word === "doubtful" ? `${text}?` : text;
}

(() => {
  function summary(building) {
    const { width, height, storeys, roof } = figuresOf(building, building.blocks[0]);
    function known({ value, word, least }, name, text) {
      if (word !== "unknown") return text(value) + (word === "doubtful" ? "?" : "");
      return least ? `≥ ${text(least)}${building.doubt ? "?" : ""}` : `${name} unknown`;
    }
    return capitalised([
      known(width, "width", (metres) => `${metres.toFixed(1)} m wide`),
      known(height, "height", (metres) => `${metres.toFixed(1)} m high`),
      known(storeys, "storeys", (count) => counted(count, "storey")),
      roof.word !== "unknown" && `${roof.value} roof`,
    ].filter(Boolean).join(" · "));
  }

  function figureRows(chosen) {
    const figures = figuresOf(chosen.building, chosen.block);
    const names = Object.keys(FIGURE_NAMES).filter((name) => name !== "ridge" || figures.roof.value !== "flat");
    return html("div", { class: "figures" }, names.map((name) => [
      html("label", { for: `field-${name}`, title: FIGURE_HELP[name] }, FIGURE_NAMES[name]),
      editor?.field(name, figures[name], chosen) ?? html("span", { id: `field-${name}`, "data-word": figures[name].word }, figureText(name, figures[name])),
      editor || figures[name].word !== "unknown" ? badge(figures[name].word) : html("span"),
      name === "height" && editor?.scaleButton(chosen),
    ]));
  }

  const facts = (rows) => html("dl", { class: "facts" }, rows.map(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]));

  function details(chosen) {
    const { building, block, wall } = chosen;
    const pick = (text, surface, pressed) => button(text, () => select({ building: building.id, surface }), { "aria-pressed": `${pressed}`, id: `pick-${surface}` });
    return html("div", { class: "details" },
      building.doubt && html("p", { class: "warning" }, `${capitalised(building.doubt)}.`),
      building.cut && html("p", { class: "soft" }, "Its top or its foot is not in the photo, so it may be higher."),
      building.blocks.length > 1 && html("div", { class: "row" }, building.blocks.map((each, i) => pick(i ? `Part ${i + 1}` : "Main part", each.id, each === block))),
      figureRows(chosen),
      editor?.buildingActions(chosen),
      html("div", { class: "row" }, html("b", {}, "Wall"), block.walls.map((each) => pick(`${each.id}`, each.id, each === wall))),
      facts(wall.rows),
      html("p", { class: "soft" }, wall.note));
  }

  function card(building, chosen) {
    const open = building === chosen.building;
    const onclick = () => select(open ? {} : { building: building.id });
    return html("li", { class: open && "open", "data-building": building.id },
      html("button", { class: "head", id: `building-${building.id}`, "aria-expanded": `${open}`, onclick },
        swatch(colourOf(building)), html("b", {}, `Building ${building.id}`), building.doubt ? badge("doubtful") : building.cut ? badge("partly seen") : html("span"),
        html("span", { class: "soft" }, summary(building))),
      open && details(chosen));
  }

  function otherCard(chosen) {
    const { building, opening, thing, part } = chosen, each = opening ?? thing;
    if (!each && (building || !part)) return null;
    const sizes = each?.size.map((metres) => metres.toFixed(opening ? 2 : 1)).join(" × ");
    return html("div", {}, html("div", { class: "details" },
      html("div", { class: "row" }, html("b", {}, capitalised(each ? `${each.name} ${each.id}` : part.name)), opening && badge(opening.word.replace("unknown", "assumed"))),
      each ? facts([[opening ? "Width × height" : "Length × width × height", `${thing ? "about " : ""}${sizes} m`]])
        : html("p", { class: "soft" }, "It is part of no building, and its shape is rough."),
      editor?.otherActions(chosen)));
  }

  function draw() {
    const chosen = resolved(), focused = document.activeElement, typed = focused.value !== focused.defaultValue && focused.value;
    const within = byId("buildings").contains(focused) && focused.id;
    if (within) focused.onchange = null; // removing a field that was typed in would submit it
    fill(byId("picked"), otherCard(chosen));
    fill(byId("buildings"), scene.buildings.map((building) => card(building, chosen)),
      !scene.buildings.length && html("p", {}, "No building was found in this photo."));
    const again = within && byId(within);
    again?.focus?.({ preventScroll: true });
    if (again?.tagName === "INPUT" && typed && !focused.sent) again.value = typed;
  }

  watch(["scene", "selection"], draw);
  watch(["selection"], () => narrow.matches || document.querySelector("#picked > *, #buildings .open")?.scrollIntoView({ block: "nearest" }));
})();
