// Completions and the best entries under the search box. The page works without this script.

const input = document.getElementById("query");
const list = document.getElementById("suggestions");
let request = new AbortController();

function option({ text, note, url }, position) {
  const link = document.createElement("a");
  const label = document.createElement("small");
  // Strings are appended as text nodes, so nothing from a row or a query is read as HTML.
  label.append(note);
  link.append(text, label);
  return Object.assign(link, { href: url, id: `suggestion-${position}`, role: "option", tabIndex: -1 });
}

function show(suggestions) {
  list.replaceChildren(...suggestions.map(option));
  list.hidden = suggestions.length === 0;
  input.ariaExpanded = String(!list.hidden);
  select(undefined);
}

function select(chosen) {
  for (const each of list.children) each.ariaSelected = String(each === chosen);
  input.setAttribute("aria-activedescendant", chosen?.id ?? "");
}

function close() {
  request.abort();
  show([]);
}

input.addEventListener("input", async () => {
  select(undefined);
  // A slow answer to an earlier keystroke must not replace a later one.
  request.abort();
  const { signal } = (request = new AbortController());
  try {
    const response = await fetch(`${input.dataset.suggest}?${new URLSearchParams(new FormData(input.form))}`, { signal });
    show(response.ok ? await response.json() : []);
  } catch {
    if (!signal.aborted) show([]);
  }
});

input.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const selected = list.querySelector('[aria-selected="true"]');
  if (event.key === "ArrowDown") select(selected ? selected.nextElementSibling : list.firstElementChild);
  else if (event.key === "ArrowUp") select(selected ? selected.previousElementSibling : list.lastElementChild);
  else if (event.key === "Enter" && selected) selected.click();
  else if (event.key === "Escape") close();
  else return;
  event.preventDefault();
});

input.addEventListener("blur", close);
// Keeps the focus in the box, or the list would close before the click lands.
list.addEventListener("mousedown", (event) => event.preventDefault());
