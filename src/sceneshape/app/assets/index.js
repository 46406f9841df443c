// The index of a run. Only one page of photos is in the document at a time.

const PAGE = 120;
const photos = data.rows.map(([name, status, cause, page, thumbnail, others]) =>
  ({ name, status, cause, page, thumbnail, others, text: `${name}\n${status}\n${others}\n${cause}`.toLowerCase() }));

// The address keeps the state, so that Back from a report returns to the same place.
const saved = new URLSearchParams(location.hash.slice(1));
const state = { status: saved.get("status"), search: saved.get("search") ?? "", page: +saved.get("page") || 0 };

const photoCard = ({ name, status, cause, page, thumbnail, others }) =>
  html("li", { class: "card" }, html("a", { href: page },
    thumbnail && html("img", { src: thumbnail, alt: "", loading: "lazy" }),
    html("div", {},
      html("h2", {}, name),
      html("p", {}, others && "Main building ", badge(status)),
      others && html("p", {}, `Others: ${others}`),
      cause && html("p", { class: status === "failed" ? "soft" : "soft brief", title: cause }, cause))));

function show(change) {
  Object.assign(state, change);
  const words = state.search.toLowerCase().split(/\s+/);
  const found = photos.filter(({ status, text }) =>
    [status, "all"].includes(state.status) && words.every((word) => text.includes(word)));
  state.page = Math.max(0, Math.min(state.page, Math.ceil(found.length / PAGE) - 1));
  const first = state.page * PAGE, shown = found.slice(first, first + PAGE);
  byId("photos").replaceChildren(...shown.map(photoCard));
  byId("range").textContent = found.length
    ? `${first + 1} to ${first + shown.length} of ${counted(found.length, "photo")}` : photos.length ? "No photo matches" : "No photos yet";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= found.length;
  history.replaceState(null, "", `#${new URLSearchParams(state)}`);
}

function prompt(text) {
  byId("prompt").textContent = text;
}

const counts = new Map([["all", photos.length], ...["usable", "partly seen", "doubtful"].map((word) => [word, 0])]);
for (const { status } of photos) counts.set(status, (counts.get(status) ?? 0) + 1);
for (const [status, count] of counts) if (!count && status !== "all") counts.delete(status);
if (!counts.has(state.status)) state.status = "all";

byId("total").textContent = counted(photos.length, "photo");
byId("search").value = state.search;
byId("search").oninput = ({ target }) => show({ search: target.value, page: 0 });
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).onclick = () => {
    show({ page: state.page + step });
    scrollTo(0, 0);
  };
}
const labels = [...counts].map(([status, count]) => [status, `${status} ${count.toLocaleString("en")}`]);
choices(byId("statuses"), labels, (status) =>
  show({ status, page: status === state.status ? state.page : 0 }))(state.status);
