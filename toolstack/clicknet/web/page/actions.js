// Calls to the server, and how the user learns of their outcome.

import { byId, html, valuesOf } from "./dom.js";

const NOTICE_MS = 5000;
let noticeTimer;

/** Throws the server's own words if it refuses. */
export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("There is no answer: the lab or `clicknet web` has ended.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function call(name, parameters = {}) {
  return (await request(`call/${name}`, { method: "POST", body: JSON.stringify(parameters) })).json();
}

/** A fault stays until it is clicked, or until the next action. */
export function notify(text, isFault = false) {
  const notice = byId("notice");
  clearTimeout(noticeTimer);
  Object.assign(notice, { textContent: text, hidden: !text, className: isFault ? "bad" : "" });
  notice.onclick = () => notify("");
  if (text && !isFault) noticeTimer = setTimeout(() => notify(""), NOTICE_MS);
}

/** Runs `action` with its button disabled, and shows the text that it returns or the fault that it throws. */
async function attempt(action, button) {
  notify("");
  if (button) button.disabled = true;
  try {
    const outcome = await action();
    if (typeof outcome === "string") notify(outcome);
  } catch (error) {
    notify(error.message, true);
  } finally {
    if (button) button.disabled = false;
  }
}

export const button = (text, action, className = "") =>
  html(
    "button",
    { type: "button", class: className, click: (event) => attempt(action, event.currentTarget) },
    text,
  );

/** `action` gets the form's values. */
export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // To a browser, a required field that holds only spaces is filled in.
    for (const field of form.querySelectorAll("[required]")) field.value = field.value.trim();
    if (form.reportValidity()) attempt(() => action(valuesOf(form)), event.submitter);
  });
  return form;
}
