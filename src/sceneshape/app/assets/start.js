// Puts the page together.

byId("name").textContent = scene.name;
if (data.index) Object.assign(byId("back"), { href: data.index, hidden: false, ariaLabel: "All photos" });

const VIEWS = [["all", "All"], ["photo", "Photo"], ["model", "3D"], ["plan", "Plan"]];
const showView = choices(byId("shown"), VIEWS, (shown) => {
  byId("views").dataset.shown = shown;
  for (const [name] of VIEWS.slice(1)) byId(`${name}-pane`).hidden = ![name, "all"].includes(shown);
});
narrow.onchange = () => showView(narrow.matches ? "photo" : "all");
narrow.onchange();
showTab("buildings");
setTool(selectTool);
show(scene);
editor?.start();
