// Light or dark: the system's choice, until the reader makes another.
"use strict";

const THEME_KEY = "gpubench-theme";
const SYSTEM_IS_DARK = matchMedia("(prefers-color-scheme: dark)");

function themeButton() {
  const toggle = () => {
    const { dataset } = document.documentElement;
    const isDark = dataset.theme ? dataset.theme === "dark" : SYSTEM_IS_DARK.matches;
    dataset.theme = isDark ? "light" : "dark";
    drawPage();
    localStorage.setItem(THEME_KEY, dataset.theme);
  };
  return h("button.theme", { "aria-label": "Switch between light and dark", title: "Light or dark", "data-key": "theme", onclick: toggle });
}

/** A colour of theme.css, resolved for a chart. */
function colour(name) {
  const probe = document.body.appendChild(h("span", { style: `color: var(--${name})` }));
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

SYSTEM_IS_DARK.addEventListener("change", () => drawPage());
document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
