// One action's panel: its form, the same call as a curl line, and the outcome of the last run.

import * as api from "./api.js";
import { el, messageOf, setText } from "./dom.js";
import { Mistake, jsonField, objectField } from "./form.js";
import { pictures, pretty } from "./json.js";

/** @type {Record<string, [string, string]>} */
const SAFETY = { read: ["reads only", "good"], mutate: ["changes state", "warn"], irreversible: ["cannot be undone", "bad"] };

export class Panel {
  /** @type {AbortController | undefined} */
  #running;
  #action;
  #fields;
  #raw = jsonField("", {});
  #asJSON = el("button", { type: "button" }, "Edit as JSON");
  #approval = el("input", { name: "approval token", autocomplete: "off" });
  #run = el("button", { class: "primary" }, "Run");
  #cancel = el("button", { type: "button", hidden: true }, "Cancel");
  #status = el("span", { id: "status", role: "status" });
  #disabled = el("p", { class: "warn" });
  #curl = el("pre", { id: "curl", tabindex: "0" });
  #outcome = el("div", { id: "outcome", class: "stack" });
  #form = el("form");
  #saved = "";

  /** @param {api.Action} action */
  constructor(action) {
    this.#action = action;
    this.#fields = objectField("", action.schema ?? {});
    this.#raw.node.rows = 8;
    this.#raw.node.setAttribute("aria-label", "Parameters as JSON");
    this.#raw.node.hidden = true;
    if (action.schema?.properties === undefined) this.#toggleJSON(); // it takes any object
    this.#form.append(this.#fields.node, this.#raw.node);
    if (action.approvalRequired) this.#form.append(el("label", { class: "field" }, "Approval token", this.#approval));
    this.#form.append(this.#disabled, el("div", { class: "row" }, this.#run, this.#cancel, this.#status));

    const copy = el("button", { type: "button", hidden: !navigator.clipboard }, "Copy");
    const [safety, tone] = SAFETY[action.safetyClass ?? ""] ?? SAFETY.mutate;
    const title = action.label === action.summary || action.label === action.id ? "" : action.label;
    this.node = el("div", { class: "stack" },
      el("div", { class: "heading" },
        el("h2", {}, action.id), el("span", { class: "note" }, title), el("span", { class: `badge ${tone}` }, safety), this.#asJSON),
      el("p", { id: "summary" }, action.summary),
      this.#form,
      this.#outcome,
      el("div", { class: "heading" }, el("h3", {}, "The same call from a shell"), copy),
      this.#curl);

    copy.addEventListener("click", () => navigator.clipboard.writeText(this.#curl.textContent ?? ""));
    this.#asJSON.addEventListener("click", () => this.#toggleJSON());
    this.#cancel.addEventListener("click", () => this.#running?.abort());
    this.#form.addEventListener("input", () => this.#showCurl());
    this.#form.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.#running?.abort();
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
        event.preventDefault();
        this.#form.requestSubmit();
      }
    });
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!this.#running) void this.#submit();
    });
    this.update(action);
  }

  /**
   * Takes the action's current state, and reports false if it has changed too much for this form.
   * @param {api.Action} action
   */
  update(action) {
    const shape = (/** @type {api.Action} */ a) => JSON.stringify({ ...a, enabled: undefined, disabledReason: undefined });
    setText(this.#disabled, action.enabled ? "" : `Disabled now: ${action.disabledReason ?? "no reason given"}`);
    this.#showCurl();
    return shape(action) === shape(this.#action);
  }

  focus() {
    const controls = /** @type {HTMLElement[]} */ ([...this.#form.elements]);
    controls.find((control) => control.tagName !== "FIELDSET" && !control.closest("[hidden], details:not([open])"))?.focus();
  }

  #toggleJSON() {
    const toJSON = Boolean(this.#raw.node.hidden);
    try {
      if (toJSON) this.#raw.node.value = this.#fields.read() ?? "{}";
    } catch (error) {
      return this.#fail(error);
    }
    this.#raw.node.hidden = !toJSON;
    this.#fields.node.hidden = toJSON;
    this.#asJSON.textContent = toJSON ? "Back to the form" : "Edit as JSON";
    this.#showCurl();
  }

  /** @returns {api.Call} */
  #request() {
    const body = (this.#raw.node.hidden ? this.#fields : this.#raw).read() ?? "{}";
    if (!body.startsWith("{")) throw new Mistake("", 'must be an object, such as {"a": 1}');
    return { action: this.#action, body, approval: this.#approval.value };
  }

  #showCurl() {
    try {
      setText(this.#curl, api.curl(this.#request()));
    } catch (error) {
      setText(this.#curl, `# ${JSON.stringify(messageOf(error))}`);
    }
  }

  /**
   * @param {string} text
   * @param {string} tone
   */
  #say(text, tone) {
    this.#status.textContent = text;
    this.#status.className = tone;
  }

  async #submit() {
    for (const marked of this.#form.querySelectorAll("[aria-invalid]")) marked.removeAttribute("aria-invalid");
    this.#outcome.replaceChildren();
    this.#running = new AbortController();
    this.#run.setAttribute("aria-disabled", "true"); // a button that was really disabled would lose the focus
    this.#cancel.hidden = false;
    this.#say("Running…", "note");
    const began = performance.now();
    try {
      const result = await api.call(this.#request(), this.#running.signal, ({ progress, total, message = "" }) =>
        this.#say(`Running… ${total ? `${Math.round((100 * progress) / total)}%` : progress} ${message}`, "note"));
      this.#say(`Done in ${Math.round(performance.now() - began)} ms`, "good");
      this.#show(result);
    } catch (error) {
      this.#fail(error);
    } finally {
      if (document.activeElement === this.#cancel) this.#run.focus();
      this.#running = undefined;
      this.#run.removeAttribute("aria-disabled");
      this.#cancel.hidden = true;
    }
  }

  /** @param {{data: string, prose: string}} result */
  #show({ data, prose }) {
    URL.revokeObjectURL(this.#saved);
    this.#saved = URL.createObjectURL(new Blob([data], { type: "application/json" }));
    this.#outcome.replaceChildren(
      el("div", { class: "heading" }, el("h3", {}, "Result"), el("a", { href: this.#saved, download: "result.json", class: "note", hidden: !data }, "Save as JSON")),
      el("p", { id: "prose" }, prose),
      ...pictures(JSON.parse(data || "null")).map(({ path, url }) => el("img", { src: url, alt: `The picture at ${path}` })),
      el("pre", { id: "result", tabindex: "0" }, pretty(data)));
    this.#outcome.scrollIntoView({ block: "nearest" });
  }

  /** @param {unknown} error */
  #fail(error) {
    let message = messageOf(error);
    if (error instanceof api.Refusal || error instanceof Mistake) {
      this.#say(error instanceof Mistake ? "Not sent" : `Failed: ${error.code}`, "bad");
      const controls = /** @type {HTMLInputElement[]} */ ([...this.#form.elements]);
      const culprit = controls.find(({ name }) => error.field && (name === error.field || name === `${error.field}[0]`));
      culprit?.setAttribute("aria-invalid", "true");
      culprit?.closest("details")?.setAttribute("open", "");
      culprit?.focus();
    } else {
      this.#say(this.#running?.signal.aborted ? "Cancelled" : "No reply", "bad");
      message = `There was no reply (${message}).${this.#action.safetyClass === "read" ? "" : " The action may have taken effect."}`;
    }
    this.#outcome.replaceChildren(el("p", { id: "error", class: "bad", role: "alert" }, message));
  }
}
