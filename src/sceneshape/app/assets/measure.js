// The task of measuring the metres between two points.

const measureTask = (() => {
  const onPhoto = photo.layer("rulers"), onPlan = plan.layer(), preview = photo.layer();
  const RULER = "var(--ruler)";
  const done = [];
  let first = null;

  function text({ metres, sigma }) {
    const digits = sigma < 0.01 ? 3 : sigma < 1 ? 2 : 1;
    return `${metres.toFixed(digits)} ± ${sigma.toFixed(digits)} m`;
  }

  const ruler = (ends, label) =>
    svg("g", {}, stroke(polyline(ends), RULER), dots(ends, RULER), label && caption(middle(ends), label));

  function item(spots, index) {
    const length = lengthBetween(spots), guessed = spots.find(({ part }) => part.assumed);
    const onclick = () => { done.splice(index, 1); show(); };
    return html("li", { "data-metres": length.metres, "data-sigma": length.sigma },
      html("span", {},
        html("b", {}, text(length)),
        html("span", { class: "soft" }, [...new Set(spots.map(({ part }) => part.name))].join(" to ")),
        guessed && html("span", { class: "soft" }, `The place of ${guessed.part.name} is assumed.`),
        camera.scale_source === "assumed" && html("span", { class: "soft" }, "The scale is assumed.")),
      html("button", { onclick, "aria-label": `Remove ${text(length)}` }, "✕"));
  }

  function show() {
    const lists = first ? [...done, [first]] : done;
    const rulers = (place) => lists.map((spots) =>
      ruler(spots.map(({ point }) => place(point)), spots.length > 1 && text(lengthBetween(spots))));
    onPhoto.replaceChildren(...rulers(project));
    onPlan.replaceChildren(...rulers(inPlan));
    preview.replaceChildren();
    model.rulers(lists.map((spots) => spots.map(({ point }) => point)));
    byId("measurements").replaceChildren(...done.map(item).reverse());
    prompt(first ? "Now the second point" : done.length ? "" : "Click the first point");
  }

  function spotAt(pixel) {
    const part = partAt(inPhoto(pixel));
    return part && spotOn(part, inPhoto(pixel));
  }

  function add(spot) {
    if (!spot) return prompt("The sky and the horizon have no distance. Try another point.");
    if (first) done.push([first, spot]);
    first = first ? null : spot;
    show();
  }

  function cancel() {
    first = null;
    show();
  }

  return {
    enter: show,
    leave: cancel,
    cancel,
    clickPhoto: (pixel) => add(spotAt(pixel)),
    clickModel: add,
    drawsLines: () => !first,
    hover(pixel, start) {
      const spots = [start ? spotAt(start) : first, spotAt(pixel)];
      const ends = () => spots.map(({ point }) => project(point));
      preview.replaceChildren(...(spots.every(Boolean) ? [ruler(ends(), text(lengthBetween(spots)))] : []));
    },
  };
})();
