// The task of drawing hints. It starts from those that this result already used.

const correctTask = (() => {
  const SNAP = 12; // screen pixels within which a click closes a region
  const drawn = photo.layer(), preview = photo.layer();
  const past = [], future = [];
  let hints = hintsFromFile(data.hints), saved = hints, kind, draft = [];

  function figure({ kind, points }, label) {
    const { colour, style } = KINDS[kind], [[x0, y0], [x1, y1] = []] = points;
    const box = kind === "add" && points.length === 2;
    const d = box ? `M${x0},${y0}H${x1}V${y1}H${x0}Z` : polyline(points) + (kind === "ignore" ? "Z" : "");
    return svg("g", {}, stroke(d, colour, style), dots(points, colour), label && caption(middle(points), label));
  }

  function metresField(hint) {
    const onchange = ({ target }) => {
      const edited = { ...hint, metres: target.validity.valid ? target.valueAsNumber : undefined };
      remember(hints.map((each) => (each === hint ? edited : each)));
      hint = edited;
      showDrawing(); // not the list: a click on its buttons may be what ended the edit
    };
    const limits = { type: "number", min: 0.001, step: "any", required: "" };
    return html("input", { ...limits, value: hint.metres, placeholder: "metres", "aria-label": "Metres", onchange });
  }

  function item(hint, index) {
    const name = hintName(hint, hints), onclick = () => change(hints.filter((_, i) => i !== index));
    return html("li", {}, swatch(KINDS[hint.kind].colour),
      html("span", {}, hint.name ? `${name}: ${hint.name}` : name),
      hint.kind === "lengths" && metresField(hint),
      html("button", { onclick, "aria-label": `Remove ${name}` }, "✕"));
  }

  function showDrawing() {
    drawn.replaceChildren(...hints.map((hint) => figure(hint, hint.metres ? `${hint.metres} m` : hintName(hint, hints))));
    preview.replaceChildren(...(draft.length ? [figure({ kind, points: draft })] : []));
    byId("undo").disabled = !past.length && !draft.length;
    byId("redo").disabled = !future.length;
    byId("finish").hidden = draft.length < 3;
    byId("next-steps").hidden = !hints.length && !past.length;
    byId("missing").hidden = true;
    prompt(draft.length ? "Now the next point. Esc cancels." : "");
  }

  function show() {
    showDrawing();
    byId("hints").replaceChildren(...hints.map(item));
  }

  function remember(next) {
    past.push(hints);
    future.length = 0;
    hints = next;
  }

  function change(next) {
    remember(next);
    draft = [];
    show();
  }

  function step(from, to) {
    if (draft.length) draft.pop();
    else if (from.length) {
      to.push(hints);
      hints = from.pop();
    }
    show();
  }

  function finish() {
    const hint = { kind, points: draft };
    if (kind === "add") {
      hint.name = byId("class").value.trim() || "window";
      hint.points = [Math.min, Math.max].map((end) => [0, 1].map((i) => end(draft[0][i], draft[1][i])));
      if (Math.min(...minus(hint.points[1], hint.points[0])) < data.shortest) {
        draft.pop();
        return prompt("That box is too thin. Click the opposite corner.");
      }
    }
    change([...hints.filter((each) => kind !== "origin" || each.kind !== kind), hint]);
    // After the click that ended the line has moved the focus to the photo.
    if (kind === "lengths") setTimeout(() => byId("hints").lastChild.querySelector("input")?.focus());
  }

  function clickPhoto(pixel) {
    const point = inPhoto(pixel).map((each) => Math.round(each * 10) / 10);
    const within = (other, reach) => other && norm(minus(point, other)) < Math.max(reach * photo.px, data.shortest);
    if (draft.length > 2 && (within(draft[0], SNAP) || within(draft.at(-1), CLICK_SLOP))) return finish();
    if (within(draft.at(-1), CLICK_SLOP)) return;
    draft.push(point);
    if (draft.length === KINDS[kind].points) finish();
    else showDrawing();
  }

  function download() {
    const missing = byId("hints").querySelector("input:invalid");
    byId("missing").hidden = !missing;
    if (missing) return missing.focus();
    const href = URL.createObjectURL(new Blob([hintsFile(hints)], { type: "application/json" }));
    html("a", { href, download: data.rerun.file }).click();
    saved = hints;
  }

  function cancel() {
    draft = [];
    showDrawing();
  }

  byId("undo").onclick = () => step(past, future);
  byId("redo").onclick = () => step(future, past);
  byId("finish").onclick = finish;
  byId("download").onclick = download;
  byId("copy").onclick = () => {
    getSelection().selectAllChildren(byId("command"));
    navigator.clipboard?.writeText(byId("command").textContent).catch(() => {}); // it stays selected
  };
  byId("hints-file").textContent = data.rerun.file;
  byId("hints-destination").textContent = data.rerun.destination;
  byId("classes").append(...data.classes.map((value) => html("option", { value })));
  addEventListener("beforeunload", (event) => hints !== saved && event.preventDefault());

  const shells = Object.keys(data.rerun.commands);
  choices(byId("shells"), shells.map((shell) => [shell, shell]), (shell) => {
    byId("command").textContent = data.rerun.commands[shell];
  })(shells[+navigator.userAgent.includes("Windows")]);
  choices(byId("tools"), Object.entries(KINDS).map(([name, { label }]) => [name, label]), (name) => {
    kind = name;
    byId("tool-help").textContent = KINDS[kind].help;
    byId("class-row").hidden = kind !== "add";
    cancel();
  })("vertical");
  drawn.replaceChildren();

  return {
    enter: show,
    leave() {
      cancel();
      drawn.replaceChildren();
    },
    cancel,
    clickPhoto,
    undo: () => step(past, future),
    redo: () => step(future, past),
    drawsLines: () => KINDS[kind].points === 2 && !draft.length,
    hover(pixel, start) {
      const points = start ? [inPhoto(start)] : draft;
      if (points.length) preview.replaceChildren(figure({ kind, points: [...points, inPhoto(pixel)] }));
    },
  };
})();
