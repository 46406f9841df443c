// The tool that measures the metres between two points.

const RULER = "var(--ruler)";
const ruler = (ends, label) => svg("g", {}, stroke(polyline(ends), RULER), dots(ends, RULER), label && caption(middle(ends), label));

addTool((() => {
  const onPhoto = photo.layer(), onPlan = plan.layer(), preview = photo.layer();
  const help = "Click two points, in the photo or in 3D.";
  let done = [], first = null;

  function text(spots) {
    const { metres, sigma } = lengthBetween(spots), digits = sigma < 0.01 ? 3 : sigma < 1 ? 2 : 1;
    return `${metres.toFixed(digits)} ± ${sigma.toFixed(digits)} m`;
  }

  function item(spots, index) {
    const length = lengthBetween(spots), guessed = spots.find(({ part }) => part.assumed);
    return html("li", { "data-metres": length.metres, "data-sigma": length.sigma },
      html("span", {},
        html("b", {}, text(spots)),
        html("span", { class: "soft" }, [...new Set(spots.map(({ part }) => part.name))].join(" to ")),
        guessed && html("span", { class: "soft" }, `The place of ${guessed.part.name} is a guess.`),
        camera.scale_source === "assumed" && html("span", { class: "soft" }, "The scale is a guess.")),
      button("✕", () => { done.splice(index, 1); draw(); }, { "aria-label": `Remove ${text(spots)}` }));
  }

  function draw() {
    const lines = (first ? [...done, [first]] : done).map((spots) => [spots.map(({ point }) => toWorld(point)), spots.length > 1 && text(spots)]);
    fill(onPhoto, lines.map(([points, label]) => points.every(pixelOf) && ruler(points.map(pixelOf), label)));
    fill(onPlan, lines.map(([points, label]) => ruler(points.map(inPlan), label)));
    fill(preview);
    model.rulers(lines);
    fill(byId("measurements"), done.map(item).reverse());
  }

  // After an edit, what was measured in the photo is measured again.
  watch(["scene"], () => {
    const again = ({ pixel }) => pixel && placeInPhoto(pixel).spot && { ...placeInPhoto(pixel).spot, pixel };
    done = done.map((spots) => spots.map(again)).filter((spots) => spots.every(Boolean));
    first = null;
    draw();
  });

  return {
    name: "Measure",
    help,
    reset() {
      first = null;
      draw();
    },
    click({ view, spot, pixel, outside }) {
      if (view === plan || outside) return prompt(outside ? "That is outside the photo." : help, true);
      if (!spot) return prompt("The sky and the horizon have no distance. Try another point.", true);
      if (first && norm(minus(first.point, spot.point)) === 0) return;
      if (first) done.push([first, { ...spot, pixel }]);
      first = first ? null : { ...spot, pixel };
      draw();
      prompt(first ? "Now the second point." : `${text(done.at(-1))}. ${help}`);
    },
    hover({ view, spot }) {
      const spots = [first, spot], shown = view === photo && spots.every((each) => each?.point[2] > 0);
      fill(preview, shown && ruler(spots.map(({ point }) => project(point)), text(spots)));
    },
  };
})());
