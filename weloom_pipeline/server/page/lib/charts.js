// Small charts of two sides, the owner's and the other's, drawn with boxes so that they fit any width.
import { el } from "./dom.js";
import { duration, month, number, percent, t } from "./language.js";

function legend(names) {
  return el(".legend", el("span.theirs", names.theirs), el("span.mine", names.mine));
}

export function figure(title, ...content) {
  return el("section.card.figure", el("h3", title), content);
}

/** Stacked columns. Arrow keys move along them; resting on one reads it out above the chart. */
function columns(labels, ticks, mine, theirs, names, onPick) {
  const highest = Math.max(1, ...mine.map((count, at) => count + theirs[at]));
  const reading = el("p.reading", { "aria-hidden": "true" });
  const bars = labels.map((label, at) => {
    const words = `${label} · ${names.theirs} ${number(theirs[at])} · ${names.mine} ${number(mine[at])}`;
    const read = () => (reading.textContent = words);
    const attributes = { "aria-label": words, tabindex: at ? -1 : 0, onmouseenter: read, onfocus: read };
    const part = (side, count) => count > 0 && el(`i.${side}`, { "--share": count / highest });
    const parts = [part("mine", mine[at]), part("theirs", theirs[at]), ticks[at] && el("small", ticks[at])];
    return onPick
      ? el("button.column", { ...attributes, onclick: () => onPick(at) }, parts)
      : el(".column", { ...attributes, role: "img" }, parts);
  });
  const onkeydown = ({ key, target }) => {
    bars[bars.indexOf(target) + { ArrowLeft: -1, ArrowRight: 1 }[key]]?.focus();
  };
  const onmouseleave = () => (reading.textContent = "");
  const chart = el(labels.length > 60 ? ".columns.dense" : ".columns", { onkeydown, onmouseleave }, bars);
  return [reading, chart];
}

export function monthChart({ months, mine, theirs }, names, onPick) {
  const labels = months.map((name) => month(Date.parse(`${name}-15`) / 1000));
  const everyYears = Math.ceil(months.length / 84);
  const ticks = months.map((name, at) => {
    const [year, number] = name.split("-").map(Number);
    return (number === 1 ? year % everyYears === 0 : at === 0 && number < 10 && everyYears === 1) && String(year);
  });
  const chart = columns(labels, ticks, mine.by_month, theirs.by_month, names, (at) => onPick(`${months[at]}-01`));
  const node = figure(t("chart.months"), legend(names), chart);
  node.classList.add("wide");
  return node;
}

export function hourChart({ mine, theirs }, names) {
  const hours = [...Array(24).keys()];
  const ticks = hours.map((hour) => hour % 6 === 0 && `${hour}:00`);
  return figure(t("chart.hours"), columns(hours.map((hour) => `${hour}:00`), ticks, mine.by_hour, theirs.by_hour, names));
}

export function startsChart({ mine, theirs }, names) {
  const total = mine.starts + theirs.starts;
  const side = (key, { starts }) => el(`.${key}`, el("b", percent(starts / total)), el("small", names[key]));
  const part = (key, { starts }) => starts > 0 && el(`i.${key}`, { "--share": starts });
  return figure(
    t("chart.starts"),
    el(".versus", side("theirs", theirs), side("mine", mine)),
    el(".split", part("theirs", theirs), part("mine", mine)),
    el("p.hint", t("chart.starts.note", { n: total })),
  );
}

export function repliesChart(rhythm, names) {
  const spans = t("chart.replies.spans").split(",");
  const side = (key) => {
    const { median_reply: median, replies } = rhythm[key];
    const parts = replies.map((count, at) => {
      return count > 0 && el(`i.${key}`, { "--share": count, "--fade": 1 - at / 4, title: `${spans[at]}: ${number(count)}` });
    });
    return el(`.reply.${key}`, el("small", names[key]), el("b", median === null ? "–" : duration(median)), el(".split", parts));
  };
  return figure(t("chart.replies"), side("theirs"), side("mine"), el("p.hint", t("chart.replies.note")));
}
