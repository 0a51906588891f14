// The full plan: sort, filter and save. Users' text only ever goes into textContent.
const { columns, rows } = JSON.parse(document.getElementById("plan-data").textContent);
const [filter, count, body, head] = ["filter", "count", "plan-rows", "plan-head"].map(id => document.getElementById(id));
const SHOWN = 50;
let sortedBy = columns.indexOf("p_detect"), direction = -1;

function matching() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  return rows.filter(row => {
    const text = row.filter(cell => typeof cell === "string").join(" ").toLowerCase();
    return words.every(word => text.includes(word));
  });
}

function show() {
  const found = matching();
  body.replaceChildren();
  for (const row of found.slice(0, SHOWN)) {
    const line = body.insertRow();
    for (const cell of row) line.insertCell().textContent = cell === true ? "yes" : cell === false ? "no" : cell ?? "";
  }
  count.textContent = `${Math.min(SHOWN, found.length)} of ${found.length} rows shown`;
}

function sortBy(column) {
  direction = column === sortedBy ? -direction : 1;
  sortedBy = column;
  const order = (a, b) => (a === null) - (b === null) || direction * ((a > b) - (a < b));
  rows.sort((a, b) => order(a[column], b[column]));
  [...head.cells].forEach((cell, i) => (cell.ariaSort = i !== column ? "none" : direction > 0 ? "ascending" : "descending"));
  show();
}

function csvCell(cell) {
  if (typeof cell !== "string") return cell ?? "";
  // A spreadsheet would run text that starts like a formula.
  return `"${cell.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

function save() {
  const text = [columns, ...matching()].map(row => row.map(csvCell).join(",")).join("\n") + "\n";
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "plan.csv" }).click();
}

columns.forEach((name, column) => {
  const button = Object.assign(document.createElement("button"), { textContent: name, onclick: () => sortBy(column) });
  head.appendChild(document.createElement("th")).append(button);
});
filter.oninput = show;
document.getElementById("save").onclick = save;
show();
