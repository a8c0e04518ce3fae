// The controls, and the values that the user has given them.

/**
 * @typedef {object} Control
 * @property {string} name
 * @property {number} slot
 * @property {string} scalar
 * @property {number[]} offsets
 * @property {number[]} values The first ones.
 * @property {"numbers" | "colour" | "checkbox" | "none"} widget
 * @property {string[]} supplied
 */

/** A value outlasts a build for as long as its field keeps its name and type. @param {Control} control */
const keyOf = (control) => `${control.name}: ${control.offsets.length} ${control.scalar}`;

/** @param {Partial<HTMLInputElement>} properties */
const input = (properties) => Object.assign(document.createElement("input"), properties);

export class Controls {
  /** @type {Record<string, number[]>} */
  #chosen = JSON.parse(sessionStorage.getItem("controls") ?? "{}");
  /** @type {Control[]} */
  #shown = [];

  /** @param {HTMLElement} panel @param {HTMLElement} reset @param {() => void} onChange */
  constructor(panel, reset, onChange) {
    this.panel = panel;
    this.reset = reset;
    this.onChange = onChange;
    reset.onclick = () => {
      this.#chosen = {};
      this.#changed();
      this.#build();
    };
  }

  /** @param {Control} control @param {Record<string, number>} supplied @returns {number[]} */
  values(control, supplied = {}) {
    if (control.widget === "none") return control.supplied.map((name) => supplied[name]);
    return this.#chosen[keyOf(control)] ?? control.values;
  }

  /** Equal controls stay as they are, so that a save does not take the focus from one. @param {Control[]} all */
  show(all) {
    const shown = all.filter((it) => it.widget !== "none");
    if (JSON.stringify(shown) === JSON.stringify(this.#shown)) return;
    this.#shown = shown;
    this.#build();
  }

  #build() {
    this.panel.replaceChildren(...this.#shown.map((it) => this.#fieldset(it)));
    this.reset.hidden = this.#shown.length === 0;
  }

  #changed() {
    sessionStorage.setItem("controls", JSON.stringify(this.#chosen));
    this.onChange();
  }

  /** @param {Control} control */
  #fieldset(control) {
    const fieldset = Object.assign(document.createElement("fieldset"), { name: control.name });
    fieldset.append(Object.assign(document.createElement("legend"), { textContent: control.name }));
    const values = [...this.values(control)];
    /** Each input, with what shows the values in it. @type {Map<HTMLInputElement, () => void>} */
    const inputs = new Map();
    /** @param {HTMLInputElement} field @param {() => void} read @param {() => void} show */
    const connect = (field, read, show) => {
      field.oninput = () => {
        if (!field.validity.valid) return;
        read();
        this.#chosen[keyOf(control)] = values;
        this.#changed();
        inputs.forEach((update, other) => other === field || update());
      };
      inputs.set(field, show);
      show();
      return field;
    };
    const addRow = (/** @type {HTMLInputElement[]} */ ...fields) =>
      fieldset.appendChild(document.createElement("div")).append(...fields);

    if (control.widget === "checkbox") {
      const box = input({ type: "checkbox", ariaLabel: control.name });
      addRow(
        connect(
          box,
          () => {
            values[0] = Number(box.checked);
          },
          () => {
            box.checked = values[0] !== 0;
          },
        ),
      );
      return fieldset;
    }
    if (control.widget === "colour") {
      const picker = input({ type: "color", ariaLabel: control.name });
      const hex = (/** @type {number} */ it) =>
        Math.round(255 * Math.min(Math.max(it, 0), 1))
          .toString(16)
          .padStart(2, "0");
      const channel = (/** @type {number} */ at) =>
        Number((parseInt(picker.value.slice(at, at + 2), 16) / 255).toFixed(4));
      addRow(
        connect(
          picker,
          () => values.splice(0, 3, ...[1, 3, 5].map(channel)),
          () => {
            picker.value = `#${values.slice(0, 3).map(hex).join("")}`;
          },
        ),
      );
    }
    values.forEach((_, index) => {
      const isFloat = control.scalar.startsWith("f");
      const ariaLabel = values.length > 1 ? `${control.name}.${"xyzw"[index]}` : control.name;
      const number = input({
        type: "number",
        required: true,
        step: isFloat ? "any" : "1",
        min: control.scalar.startsWith("u") ? "0" : "",
        ariaLabel,
      });
      const slider = input({ type: "range", step: isFloat ? "0.001" : "1", ariaLabel });
      // The slider reaches to twice the value that was last typed.
      const showSlider = () => {
        const reach =
          control.widget === "colour"
            ? Math.max(1, values[index])
            : Math.max(isFloat ? 1 : 10, 2 * Math.abs(values[index]));
        const isSigned =
          values[index] < 0 || (values.length > 1 && control.widget !== "colour" && !control.scalar.startsWith("u"));
        Object.assign(slider, { min: isSigned ? -Math.ceil(reach) : 0, max: Math.ceil(reach), value: values[index] });
      };
      addRow(
        connect(
          number,
          () => {
            values[index] = number.valueAsNumber;
          },
          () => {
            number.valueAsNumber = values[index];
          },
        ),
        connect(
          slider,
          () => {
            values[index] = slider.valueAsNumber;
          },
          showSlider,
        ),
      );
    });
    return fieldset;
  }
}
