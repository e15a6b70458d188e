const byId = (id) => document.getElementById(id);
const slider = byId("threshold");
const points = JSON.parse(slider.dataset.points);

function moveDot(id, x, y) {
  byId(id).setAttribute("cx", 100 * x);
  byId(id).setAttribute("cy", 100 - 100 * y);
}

function show() {
  const i = slider.max - slider.value;
  const [tp, fp, positives, negatives] = [points.tp[i], points.fp[i], points.tp.at(-1), points.fp.at(-1)];
  const [recall, precision] = [tp / positives, tp / (tp + fp) || 0];
  const cells = byId("confusion").querySelectorAll("td");
  [tp, positives - tp, fp, negatives - fp].forEach((n, cell) => {
    cells[cell].textContent = Math.round(n).toLocaleString("en-US");
  });
  byId("shown").value = points.threshold[i].toPrecision(3);
  slider.setAttribute("aria-valuetext", byId("shown").value);
  byId("rates").textContent = `Precision is ${precision.toFixed(3)} and recall ${recall.toFixed(3)}.`;
  moveDot("on-precision", recall, precision);
  moveDot("on-roc", fp / negatives, recall);
}

slider.addEventListener("input", show);
byId("reset").addEventListener("click", () => {
  slider.value = slider.defaultValue;
  show();
});
show();
