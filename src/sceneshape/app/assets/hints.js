// The kinds of hint, and the hints file. A hint here is {kind, points, metres?, name?}.

const KINDS = {
  vertical: { label: "Vertical", points: 2, colour: "#38bdf8",
    help: "Draw along an edge that is truly vertical, such as the corner of a building. Long lines, far apart, help most." },
  horizontal: { label: "Horizontal", points: 2, colour: "#fb923c",
    help: "Draw along a level edge on a wall, such as the eaves or a row of sills. One high and one low fix the way it faces." },
  lengths: { label: "Length", points: 2, colour: "#ffd60a",
    help: "Draw between two points whose distance you know, then type the metres. This sets the scale." },
  split: { label: "Split wall", points: 2, colour: "#f472b6", style: "dashed",
    help: "Draw the line at which one wall ends and another starts." },
  join: { label: "Join walls", points: 2, colour: "#a3e635", style: "dashed",
    help: "Click a point on each of two walls that are really one flat wall." },
  ignore: { label: "Ignore", points: Infinity, colour: "#e2e8f0", style: "tinted",
    help: "Click the corners of what should not count, such as a dashboard, a watermark or scaffolding. Click the first again to close." },
  add: { label: "Add object", points: 2, colour: "#34d399", style: "tinted",
    help: "Draw a tight box around an object that was missed." },
  remove: { label: "Remove", points: 1, colour: "#f87171",
    help: "Click inside a detected object that is not real." },
  origin: { label: "Origin", points: 1, colour: "#c4b5fd",
    help: "Click the point that should be (0, 0, 0) in the exported model." },
};

function hintsFromFile(file) {
  const paired = (flat) => flat.flatMap((x, i) => (i % 2 ? [] : [[x, flat[i + 1]]]));
  return Object.keys(KINDS).flatMap((kind) => {
    const each = kind === "origin" && file.origin ? [file.origin] : file[kind] ?? [];
    return each.map((value) =>
      ({ kind, points: paired((value.line ?? value.box ?? value).flat()), metres: value.metres, name: value.class }));
  });
}

/** The text of a hints file, with one hint to a line so that it is easy to edit. */
function hintsFile(hints) {
  const value = ({ kind, points, metres, name }) =>
    ({ lengths: { line: points.flat(), metres }, add: { class: name, box: points.flat() }, ignore: points })[kind] ?? points.flat();
  const entries = [`"format": ${data.hints.format}`, `"photo_size": [${data.width}, ${data.height}]`];
  for (const kind of Object.keys(KINDS)) {
    const values = hints.filter((hint) => hint.kind === kind).map((hint) => JSON.stringify(value(hint)));
    if (!values.length) continue;
    entries.push(`"${kind}": ${kind === "origin" ? values[0] : `[\n    ${values.join(",\n    ")}\n  ]`}`);
  }
  return `{\n  ${entries.join(",\n  ")}\n}\n`;
}

/** What the messages of sceneshape call a hint. */
function hintName(hint, hints) {
  const number = hints.filter(({ kind }) => kind === hint.kind).indexOf(hint) + 1;
  return hint.kind === "origin" ? "origin" : `${hint.kind.replace(/s$/, "")} ${number}`;
}
