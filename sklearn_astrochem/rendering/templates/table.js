// The full plan: sort, filter, page and save. Users' text only ever goes into textContent.
const data = JSON.parse(document.getElementById("plan-data").textContent);
const rows = data.rows.map((cells, i) => ({ ...Object.fromEntries(data.columns.map((name, j) => [name, cells[j]])), elements: data.elements[i] }));
const part = id => document.getElementById(id);
const PAGE = 50;
let sortedBy = "p_detect", direction = -1, page = 0;

// A formula copied from a card has real subscripts and superscripts.
const plain = text => (text ?? "").normalize("NFKC").replaceAll("\u2212", "-").trim();
const words = text => plain(text).toLowerCase().split(/[\s,()]+/).filter(Boolean);

function ofMolecule(found, typed) {
  if (!typed) return found;
  // Letter case tells CO from Co, so a label or name that matches exactly stands alone.
  const exact = found.filter(row => row.label === typed || plain(row.name).toLowerCase() === typed.toLowerCase());
  if (exact.length) return exact;
  const startsWords = row => words(typed).every(word => words(row.name).some(own => own.startsWith(word)));
  return found.filter(row => row.smiles === typed || row.label.toLowerCase().startsWith(typed.toLowerCase()) || startsWords(row));
}

function matching() {
  const chosen = (id, value) => !part(id)?.value || part(id).value === value;
  const element = part("element").value;
  const found = rows.filter(row => chosen("place", row.place) && chosen("list", row.list) && (!element || row.elements.includes(element)));
  return ofMolecule(found, plain(part("molecule").value));
}

function show() {
  const found = matching(), first = page * PAGE, shown = found.slice(first, first + PAGE);
  part("plan-rows").replaceChildren();
  for (const row of shown) {
    const line = part("plan-rows").insertRow();
    for (const name of data.columns) Object.assign(line.insertCell(), { textContent: row[name] ?? "", title: row[name] ?? "" });
  }
  part("count").textContent = found.length ? `Rows ${first + 1} to ${first + shown.length} of ${found.length}` : "No row matches";
  part("previous").disabled = page === 0;
  part("next").disabled = first + PAGE >= found.length;
  part("save").textContent = `Save all ${found.length} matching rows as CSV`;
  data.columns.forEach((name, i) => (part("plan-head").cells[i].ariaSort = name !== sortedBy ? "none" : direction > 0 ? "ascending" : "descending"));
}

function turnTo(number) {
  page = number;
  show();
}

function sortBy(name) {
  direction = name === sortedBy ? -direction : name === "p_detect" ? -1 : 1;
  sortedBy = name;
  const order = (a, b) => (a === null) - (b === null) || direction * ((a > b) - (a < b));
  rows.sort((a, b) => order(a[name], b[name]));
  turnTo(0);
}

function csvCell(cell) {
  if (typeof cell !== "string") return cell ?? "";
  // A spreadsheet would run text that starts like a formula.
  return `"${cell.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

function save() {
  const notes = data.notes.map(note => ["# " + note]);
  const lines = [...notes, data.headings, ...matching().map(row => data.columns.map(name => row[name]))];
  // The byte order mark tells a spreadsheet that this is UTF-8.
  const text = "\ufeff" + lines.map(line => line.map(csvCell).join(",")).join("\n") + "\n";
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "plan.csv" }).click();
}

function offer(id, values) {
  for (const value of new Set(values)) part(id)?.add(new Option(value, value));
}

data.columns.forEach((name, i) => {
  const button = Object.assign(document.createElement("button"), { textContent: data.headings[i], onclick: () => sortBy(name) });
  part("plan-head").appendChild(document.createElement("th")).append(button);
});
offer("element", rows.flatMap(row => row.elements).sort());
offer("place", rows.map(row => row.place));
offer("list", rows.map(row => row.list));
part("filters").oninput = () => turnTo(0);
part("previous").onclick = () => turnTo(page - 1);
part("next").onclick = () => turnTo(page + 1);
part("save").onclick = save;
// After Back, the browser may put old values into the filters without an input event.
addEventListener("pageshow", () => setTimeout(turnTo, 0, 0));
show();
