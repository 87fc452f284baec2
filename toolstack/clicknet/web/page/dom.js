// Builds the page's elements. Strings only ever become text nodes and attribute values, never markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

/** An attribute whose value is a function listens for the event of that name. */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const row = (...cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell)));

export const headings = (...cells) => html("tr", {}, ...cells.map((cell) => html("th", {}, cell)));

/** Leaves an element alone if it has that text already, so that a selection in it survives. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Likewise, so that what is being clicked is not swapped for its twin. */
export function setChildren(element, ...children) {
  const wanted = fill(element.cloneNode(), {}, children);
  if (!element.isEqualNode(wanted)) element.replaceChildren(...wanted.childNodes);
}

/** Shows and enables only those of a form's fields that are for the type chosen in `select`. */
export function showFieldsFor(select) {
  const show = () => {
    for (const label of select.form.querySelectorAll("[data-types]")) {
      label.hidden = label.control.disabled = !label.dataset.types.split(" ").includes(select.value);
    }
  };
  select.addEventListener("change", show);
  show();
}

/** The fields of a form that are enabled and filled in. */
export function valuesOf(form) {
  const fields = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
  return Object.fromEntries(fields.filter(([, value]) => value));
}
