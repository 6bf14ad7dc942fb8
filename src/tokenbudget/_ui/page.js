// What the page does in the browser. app.py defines OFFERED_NAMES before this runs.

const UNCHANGED = {__type__: "update"};
// The ids of the text boxes that a person has typed or pasted in.
const edited = new Set();
let formatOfUpload = null;

addEventListener("input", ({target}) => edited.add(target.closest("#analyzed, #compared")?.id), true);

function formatAfterEdit(format) {
  if (!edited.has("analyzed") || format !== formatOfUpload) return UNCHANGED;
  formatOfUpload = null;
  return "auto";
}

// A short stand-in for a tab's inputs, which comes back with the answer that was made for them.
function fingerprint(inputs) {
  const text = JSON.stringify(inputs.map(value => value ?? ""));
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return `${text.length}:${hash}`;
}

function unlessOutdated(answer, ...inputs) {
  const opening = `${fingerprint(inputs)} `;
  return answer.startsWith(opening) ? answer.slice(opening.length) : UNCHANGED;
}

async function downloadBoard(address) {
  const response = await fetch(address);
  if (!response.ok) return await response.text();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = "leaderboard.csv";
  link.click();
  return UNCHANGED;
}

addEventListener("focusin", ({target}) => {
  if (!target.closest(".name") || target.list) return;
  const list = document.body.appendChild(document.createElement("datalist"));
  list.append(...OFFERED_NAMES.map(name => new Option(name)));
  target.setAttribute("list", list.id = "names" + document.body.childElementCount);
});

// navigator.clipboard is missing on a page that is served to another machine without TLS.
addEventListener("click", ({target}) => {
  if (!target.matches("button.copy")) return;
  const box = document.body.appendChild(document.createElement("textarea"));
  box.value = JSON.parse(target.dataset.text);
  box.select();
  target.textContent = document.execCommand("copy") ? "Copied" : "Select the text to copy it";
  box.remove();
});
