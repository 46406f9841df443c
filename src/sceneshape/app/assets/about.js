// The panel that says what the whole scene rests on, and the tabs of all panels.

const narrow = matchMedia("(max-width: 860px)");
const TABS = [["buildings", "Buildings"], ["about", "Accuracy"], ["hints", "Edits"]];
let openTab = null;
const showTab = choices(byId("tabs"), TABS, (name) => {
  openTab = name;
  for (const [each] of TABS) byId(`${each}-panel`).hidden = each !== name;
  announce("tool");
});

watch(["scene"], () => {
  fill(byId("warnings"), scene.warnings.map((text) => html("li", { class: "warning" }, text)));
  fill(byId("findings"), scene.findings.map(({ topic, word, text }) => [html("dt", {}, topic, word && badge(word)), html("dd", {}, text)]),
    html("dt", {}, "Error bars"), html("dd", {}, "Each ± is one standard deviation: two times in three, the truth lies within it."));
});
