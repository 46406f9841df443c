// The editor's side of the page: it sends each change to the server, which saves it and answers
// with the new scene. Requests go one at a time, in their order.

const session = (() => {
  let saved = { scene, session: data.session }, queue = Promise.resolve(), pending = 0;
  let wanted = null, previewing = false; // the newest change of a drag that is not yet shown

  const state = html("span", { id: "saved", class: "soft", role: "status" });
  const undo = button("↶", () => change({ action: "undo" }), { id: "undo", title: "Undo (Ctrl+Z)", "aria-label": "Undo" });
  const redo = button("↷", () => change({ action: "redo" }), { id: "redo", title: "Redo (Ctrl+Shift+Z)", "aria-label": "Redo" });
  const next = button("", () => step(1), { id: "next-doubt", title: "The next doubtful building (N)" });
  const previous = button("‹", () => step(-1), { id: "previous-doubt", title: "The previous doubtful building", "aria-label": "Previous doubtful building" });
  const downloads = html("select", { id: "download", "aria-label": "Download", style: "width:9em", onchange: download },
    html("option", { value: "", hidden: "" }, "Download"), Object.entries(data.downloads).map(([value, title]) => html("option", { value }, title)));
  byId("actions").append(state, undo, redo, previous, next, downloads);

  const post = async (body) => (await request("change", { method: "POST", body: JSON.stringify({ ...body, revision: saved.session.revision }) })).json();
  const inTurn = (work) => (queue = queue.then(work));

  function accept(answer) {
    saved = answer;
    const { fault } = saved.session;
    Object.assign(byId("fault"), { hidden: !fault, textContent: `Shown without your edits, because ${fault}. Take that one back under Edits.` });
    undo.disabled = !saved.session.undo;
    redo.disabled = !saved.session.redo;
    show(saved.scene);
  }

  /** Makes a change. Resolves to whether it holds. */
  function change(body) {
    wanted = null;
    pending++;
    state.textContent = "Saving…";
    return inTurn(async () => {
      const known = saved.scene.warnings, failure = await post(body).then(accept, (error) => error);
      if (failure) accept(failure.answer?.scene ? failure.answer : saved);
      const news = failure ? `Not done: ${failure.message}.` : scene.warnings.find((text) => !known.includes(text));
      prompt(news ?? tool.help, Boolean(news));
      if (!--pending) state.textContent = failure && !failure.answer ? "Not saved" : "Saved";
      return !failure;
    });
  }

  /** Shows what a change would give. With null, it shows what is saved. */
  function preview(body) {
    wanted = body;
    if (!body) return inTurn(() => scene !== saved.scene && show(saved.scene));
    if (previewing) return;
    previewing = true;
    inTurn(async () => {
      for (let sent; wanted && wanted !== sent;) {
        const answer = await post({ ...(sent = wanted), preview: true }).catch((error) => error);
        if (wanted && answer.scene) show(answer.scene);
        if (wanted) prompt(answer.scene ? "Let go to keep it." : `Not there: ${answer.message}.`, !answer.scene);
      }
      previewing = false;
    });
  }

  /** Goes to a doubtful building: in this photo, or else in the nearest photo that has one. */
  function step(way) {
    const ids = scene.buildings.filter(({ doubt }) => doubt).map(({ id }) => id), now = selection.building;
    if (way < 0) ids.reverse();
    const id = ids.find((each) => now == null || way * (each - now) > 0), other = data.doubtful[+(way > 0)];
    showTab("buildings");
    if (id != null) select({ building: id });
    else if (other != null) inTurn(() => { prompt("Opening the photo…"); location.href = `../${other}/#${way > 0 ? "first" : "last"}`; });
    else prompt(`There is no ${way > 0 ? "further" : "earlier"} doubtful building.`);
  }

  function download() {
    const name = downloads.value;
    downloads.value = "";
    prompt(`Writing: ${data.downloads[name]}…`);
    inTurn(() => request(`download/${name}`).then(async (response) => {
      const file = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
      const href = URL.createObjectURL(await response.blob());
      html("a", { href, download: file }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      prompt(`Downloaded ${file}`);
    }).catch(({ message }) => prompt(`Not downloaded: ${message}.`, true)));
  }

  watch(["scene"], () => {
    const count = scene.buildings.filter(({ doubt }) => doubt).length;
    next.textContent = `Doubtful${count ? ` (${count})` : ""} ›`;
    next.hidden = previous.hidden = !count && data.doubtful.every((other) => other == null);
  });
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase(), command = event.ctrlKey || event.metaKey, { target } = event;
    if (target.tagName === "INPUT" && target.type === "text" && (!command || target.value !== target.defaultValue)) return;
    if (command && ["z", "y"].includes(key)) change({ action: key === "y" || event.shiftKey ? "redo" : "undo" });
    else if (key === "n" && !command && !event.altKey && target.tagName !== "SELECT") step(event.shiftKey ? -1 : 1);
    else return;
    event.preventDefault();
  });
  addEventListener("beforeunload", (event) => pending && event.preventDefault());
  addEventListener("focus", () => inTurn(() => request("state").then(async (response) => { // another tab may have changed it
    const answer = await response.json();
    if (answer.session.revision !== saved.session.revision && !pending) accept(answer);
  }).catch(() => {})));

  return {
    change,
    preview,
    /** An edit's plan point for a point of the world. */
    planPoint(point) {
      const offset = minus(point.slice(0, 2), pose.position);
      return saved.session.plan_axes.map((axis) => +(dot(axis, offset) / dot(axis, axis)).toFixed(5));
    },
    start() {
      accept(saved);
      state.textContent = "Saved";
      const way = { "#first": 1, "#last": -1 }[location.hash];
      history.replaceState(null, "", location.pathname);
      if (way) step(way);
    },
  };
})();

const adding = (kind, value) => ({ action: "add", kind, value });
const edit = (value) => session.change(adding("edits", value));
const rounded = (pixel) => pixel.map((each) => +each.toFixed(2));
const anchor = (wall) => ({ wall: wall.id, at: wall.at });
