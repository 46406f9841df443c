// The photo with its layers and their legends.

const photo = new Stage(byId("photo"), [0, 0, data.width, data.height]);
const wholePhoto = (href) => svg("image", { href, width: data.width, height: data.height, preserveAspectRatio: "none" });
const inPhoto = ([x, y]) => [clamp(x, 0, data.width), clamp(y, 0, data.height)];
const prompt = (text) => { byId("prompt").textContent = text; };
const swatch = (colour) => html("i", { style: `background:${colour}` });
const legendItems = (legend) => legend.map(([colour, text]) => html("li", {}, swatch(colour), text));

photo.layer().append(wholePhoto(data.photo));
const overlay = photo.layer().appendChild(svg("svg", { width: data.width, height: data.height })); // which clips

function showLayer(name) {
  const { image, shapes, legend, ramp, note } = data.layers.find((layer) => layer.name === name);
  overlay.replaceChildren(...(image ? [wholePhoto(image)] : shapes.map(shape)));
  overlay.style.opacity = image ? byId("opacity").value : "";
  overlay.classList.toggle("objects", name === "Objects");
  byId("opacity").hidden = !image;
  byId("layer-note").textContent = note;
  byId("legend").replaceChildren(...legendItems(legend));
  if (ramp.length) {
    const style = `--ramp:linear-gradient(90deg,${ramp.map(([colour]) => colour)})`;
    byId("legend").append(html("li", { class: "ramp", style }, ramp.map(([, text]) => html("span", {}, text))));
  }
}

byId("opacity").oninput = ({ target }) => { overlay.style.opacity = target.value; };
document.body.style.setProperty("--aspect", data.width / data.height);
choices(byId("layers"), data.layers.map(({ name }) => [name, name]), showLayer)("Objects");
