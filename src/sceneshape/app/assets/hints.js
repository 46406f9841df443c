// The list of the user's hints and edits, numbered as messages number them.

const HINT_NAMES = {
  vertical: "Vertical line", horizontal: "Level line", lengths: "Known length", ignore: "Ignored region", add: "Missed object",
  remove: "False object", split: "Corner between walls", join: "One flat wall", origin: "Origin",
};
const HINT = "#22d3ee";

(() => {
  const marks = photo.layer();
  const pairs = (numbers) => numbers.flat().flatMap((x, i, all) => i % 2 ? [] : [[x, all[i + 1]]]);

  function editText(edit) {
    const to = edit.metres ? `${edit.metres} m` : "dragged", of = `at wall ${edit.wall}`;
    return {
      corner: `Corner of wall ${edit.wall} dragged`, edge: `End of wall ${edit.wall} dragged`,
      foot: `Foot of wall ${edit.wall} dragged`, shift: `Wall ${edit.wall} moved`,
      eaves: `Height ${of}: ${to}`, ridge: `Ridge ${of}: ${to}`, width: `Width ${of}: ${to}`, depth: `Depth ${of}: ${to}`,
      scale: `Scene scaled to a height of ${to} ${of}`,
      roof: `Roof ${of}: ${edit.roof}`, storeys: `Storeys ${of}: ${edit.count}`,
      split: `Building ${edit.id} split off`, join: `Buildings joined at walls ${edit.wall} and ${edit.other}`,
      delete: `${edit.block ? "Part" : "Building"} ${of} deleted`, building: `Building ${edit.id} added`,
      opening: `${edit.opening} ${edit.at ? "changed" : "added"}`, thing: `${edit.thing} ${edit.id == null ? "added" : "moved"}`,
      remove: `${edit.what} ${edit.id} removed`, erase: "Region erased",
    }[edit.edit];
  }

  function entries() {
    const hints = Object.keys(HINT_NAMES).flatMap((kind) => (kind === "origin" ? [scene.hints.origin].filter(Boolean) : scene.hints[kind] ?? []).map((hint, index) => {
      const more = hint.metres ? `: ${hint.metres} m` : hint.class ? `: ${hint.class}` : "";
      let points = pairs(hint.line ?? hint.box ?? hint);
      if (hint.box) points = pairs([0, 1, 2, 1, 2, 3, 0, 3].map((i) => hint.box[i]));
      return { kind, index, points, text: `${HINT_NAMES[kind]}${kind === "origin" ? "" : ` ${index + 1}`}${more}` };
    }));
    const edits = (scene.hints.edits ?? []).map((edit, index) => ({ kind: "edits", index, text: `${index + 1}. ${capitalised(editText(edit))}` }));
    return [...hints, ...edits];
  }

  const mark = ({ points, text }) => points && svg("g", {},
    points.length > 2 ? stroke(ring(points), HINT, "tinted") : [stroke(polyline(points), HINT), dots(points, HINT)], caption(middle(points), text));

  watch(["scene"], () => {
    fill(byId("hints"), entries().map(({ kind, index, text }) => html("li", {}, text,
      editor && button("✕", () => editor.drop(kind, index), { "aria-label": `Take back: ${text}`, title: "Take it back" }))));
    byId("hints-note").textContent = editor?.note ?? "To put something right, open the photo, or its results, with the command sceneshape edit.";
  });
  watch(["scene", "tool"], () => fill(marks, (openTab === "hints" || tool?.showsHints) && entries().map(mark)));
})();
