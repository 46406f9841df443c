// Photos that are dropped on the page, or chosen, go to the editor. The first one opens.

/** A request to the editor's server. Whatever goes wrong is thrown as a plain message. */
async function request(address, settings) {
  const response = await fetch(address, settings).catch(() => {
    throw new Error("the editor is not running. What you did before is saved: start it again, and open its new address");
  });
  if (response.ok) return response;
  const answer = response.headers.get("Content-Type")?.includes("json") ? await response.json() : { error: await response.text() };
  throw Object.assign(new Error(answer.error), { answer });
}

(() => {
  async function upload(files) {
    const pages = [], faults = [];
    for (const file of files) {
      prompt(`Adding ${file.name}…`);
      await request(`${data.root}photos?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file })
        .then(async (response) => pages.push((await response.json()).page), ({ message }) => faults.push(message));
    }
    if (faults.length) return prompt(`${counted(pages.length, "photo")} added. Not added: ${faults.join("; ")}`, true);
    if (!pages.length) return;
    prompt("Reconstructing…");
    location.href = data.root + pages[0];
  }

  const chooser = html("input", { type: "file", multiple: "", accept: "image/*,.heic", hidden: "", onchange: () => upload([...chooser.files]) });
  if (data.rows) byId("actions").append(button("Add photos", () => chooser.click(), { class: "primary", title: "Or drop them on this page" }), chooser);
  for (const type of ["dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") upload([...event.dataTransfer.files]);
    });
  }
})();
