// Pages are drawn by the server. This file sends their forms to the JSON API, keeps them fresh, and binds keys.
//
//   <form data-api="POST /api/v1/...">  sends its fields as JSON: "a.b" nests, "a[]" lists, empty ones are left out.
//                                       A file input's file is sent as the whole body, with ?filename= added.
//     data-confirm   a question to ask first
//     data-done      a message for afterwards; {field} stands for a field of the reply
//     data-then      a page to open afterwards, with {field} likewise
//     data-reveal    the id of a dialog whose <output> elements show the reply's fields
//   data-list        on a field named "a[]": its text is split at commas and spaces
//   data-key="a"     on a link, button or field: that key works it
//   data-opens="id"  on a button: opens that dialog
//   <form data-filter>  reloads the page with its fields as soon as a menu changes
//   <main data-still>   is not refreshed on a timer
//   <main data-pinned>  is refreshed from that address, so that what it shows stays put

"use strict";

const REFRESH_MS = 5000;
const PATIENCE_MS = 15000;
const TOAST_MS = 5000;
const FIELDS = "input:not([type=hidden]), textarea, select";
const CSRF = "meta[name=csrf-token]";
const one = (selector) => document.querySelector(selector);

function edited(field) {
  if (field.options) return field.dataset.edited !== undefined;
  if (field.type === "checkbox" || field.type === "radio") return field.checked !== field.defaultChecked;
  return field.value !== field.defaultValue;
}

// Changes `old` into `fresh` in place, so that focus, scrolling, typed text and open dialogs stay as they are.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("dialog[open], [aria-busy]") || (old.matches(FIELDS) && edited(old))) return;
  if (old.matches("details")) fresh.toggleAttribute("open", old.open);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  morphChildren(old, fresh);
}

// Moving a node drops its focus, so those that go are removed first and those that stay are left where they are.
function morphChildren(old, fresh) {
  const key = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? node.dataset?.api ?? node.classList?.[0] ?? ""}`;
  const spare = Map.groupBy([...old.childNodes].filter((node) => !node.matches?.(".problem")), key);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(key(node))?.shift(), node]);
  for (const nodes of spare.values()) for (const node of nodes) node.remove();
  let cursor = old.firstChild;
  for (const [kept, node] of pairs) {
    if (kept?.contains(document.activeElement)) cursor = kept;
    if (kept && kept === cursor) cursor = cursor.nextSibling;
    else old.insertBefore(kept ?? node, cursor);
    if (kept) morph(kept, node);
  }
}

let latestRefresh = 0;

async function refresh() {
  const mine = ++latestRefresh;
  try {
    const address = one("main").dataset.pinned ?? location.href;
    const response = await fetch(address, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.redirected || [403, 404].includes(response.status)) return location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (mine !== latestRefresh) return;
    morph(one(".shell"), page.querySelector(".shell"));
    morph(one(CSRF), page.querySelector(CSRF));
    document.title = page.title;
    one("#offline").hidden = true;
  } catch {
    one("#offline").hidden = false;
  }
}

async function keepFresh() {
  if (!one("main[data-still], dialog[open], [aria-busy]")) await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

let toastTimer;

function toast(text) {
  one("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (one("#toast").textContent = ""), TOAST_MS);
}

function fieldsOf(form, submitter) {
  const body = {};
  for (const [name, value] of new FormData(form, submitter)) {
    if (value === "") continue;
    const path = name.replace(/\[\]$/, "").split(".");
    const last = path.pop();
    const parent = path.reduce((object, part) => (object[part] ??= {}), body);
    const values = form.elements[name].dataset?.list === undefined ? [value] : value.split(/[\s,;]+/).filter(Boolean);
    parent[last] = name.endsWith("[]") ? [...(parent[last] ?? []), ...values] : value;
  }
  return body;
}

async function send(form, submitter) {
  const [method, path] = (submitter?.dataset.api ?? form.dataset.api).split(" ");
  const url = new URL(path, location.origin);
  const file = form.querySelector("input[type=file]")?.files[0];
  const fields = fieldsOf(form, submitter);
  if (file) {
    url.searchParams.set("filename", file.name);
    for (const [name, value] of Object.entries(fields)) if (typeof value === "string") url.searchParams.set(name, value);
  }
  const headers = {
    "X-CSRF-Token": one(CSRF).content,
    "Content-Type": file ? "application/octet-stream" : "application/json",
  };
  const response = await fetch(url, { method, headers, body: file ?? JSON.stringify(fields) }).catch(() => {
    throw new Error("The gateway does not answer. Try again.");
  });
  const reply = response.status === 204 ? {} : await response.json();
  if (!response.ok) throw new Error(reply.error);
  return reply;
}

function finish(form, reply, { done, then, reveal }) {
  const fill = (text, encode) => text.replace(/\{(\w+)\}/g, (_, field) => encode(reply[field]));
  form.reset();
  for (const field of form.querySelectorAll("[data-edited]")) delete field.dataset.edited;
  form.closest("dialog")?.close();
  if (then) return location.assign(fill(then, encodeURIComponent));
  if (done) toast(fill(done, String));
  if (!reveal) return;
  const dialog = document.getElementById(reveal);
  for (const output of dialog.querySelectorAll("output")) output.value = reply[output.name];
  dialog.showModal();
}

let submitting = false; // until the page shows the result, so that a second key press cannot answer what is unseen

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  const options = { ...form.dataset, ...submitter?.dataset };
  if (!options.api) return;
  event.preventDefault();
  if (submitting || (options.confirm && !confirm(options.confirm))) return;
  submitting = true;
  form.querySelector(".problem")?.remove();
  form.setAttribute("aria-busy", "true");
  try {
    finish(form, await send(form, submitter), options);
    form.removeAttribute("aria-busy");
    if (!options.then) await refresh();
  } catch (error) {
    form.removeAttribute("aria-busy");
    form.append(Object.assign(document.createElement("p"), { className: "problem", role: "alert", textContent: error.message }));
  }
  submitting = false;
});

document.addEventListener("change", ({ target }) => {
  if (target.options) target.dataset.edited = "";
  if (target.options && target.form?.matches("[data-filter]")) target.form.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  if (target.closest("[data-closes]")) target.closest("dialog").close();
  if (target.closest("[data-prints]")) print();
});

function stepThroughRows(step) {
  const links = [...document.querySelectorAll("a.whole")];
  const here = links.indexOf(document.activeElement.closest("tr")?.querySelector("a.whole"));
  links[Math.max(0, here + step)]?.focus();
}

let prefix = ""; // "g " once g is pressed: the next key names a page

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]")) return;
  if (event.target.matches(FIELDS)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = prefix + event.key.toLowerCase();
  prefix = key === "g" ? "g " : "";
  if (key === "j" || key === "k") return stepThroughRows(key === "j" ? 1 : -1);
  const target = one(`[data-key="${CSS.escape(key)}"]`);
  if (!target || event.repeat) return;
  event.preventDefault();
  if (target.matches(FIELDS)) target.focus();
  else target.click();
});

document.addEventListener("visibilitychange", () => document.hidden || one("main[data-still]") || refresh());
setTimeout(keepFresh, REFRESH_MS);
