// Draws each panel's chart from the JSON beside its canvas.
import "../vendor/chart.js/chart.umd.min.js";

const { Chart } = globalThis;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const TICKS = {
  "": (value) => compact.format(value),
  "%": (value) => `${Math.round(value * 100)}%`,
  ms: (value) => (value >= 1000 ? `${compact.format(value / 1000)} s` : `${compact.format(value)} ms`),
};

// A canvas cannot read light-dark(), so an element resolves it.
function colour(name) {
  const probe = document.querySelector("#dashboard").appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

function dataset({ name, colour: shade, cells }, drawing) {
  const paint = colour(shade);
  const shared = { label: name, data: cells.map((cell) => cell.value), backgroundColor: paint, borderColor: paint };
  if (shade === "target") {
    return { ...shared, type: "line", showLine: false, pointStyle: "line", radius: 26, hoverRadius: 26, borderWidth: 2, order: -1 };
  }
  if (drawing.kind === "lines") return { ...shared, type: "line", radius: cells.map((_, at) => (at === cells.length - 1 ? 3 : 0)), clip: false, borderWidth: 2 };
  return { ...shared, borderRadius: drawing.stacked ? 2 : 3, maxBarThickness: drawing.kind === "bars" ? 16 : 36 };
}

function scales(drawing) {
  const { stacked, logarithmic, unit } = drawing;
  const isShown = (value) => !logarithmic || Number.isInteger(Math.log10(value));
  const isWhole = drawing.series.every(({ cells }) => cells.every(({ value }) => Number.isInteger(value ?? 0)));
  const names = {
    stacked,
    grid: { display: false },
    border: { color: colour("line") },
    ticks: drawing.kind === "bars" || drawing.labels.length <= 8 ? { autoSkip: false } : { maxRotation: 0, autoSkipPadding: 24 },
  };
  const values = {
    stacked,
    ...(logarithmic ? { type: "logarithmic", min: 1 } : { beginAtZero: true }),
    ...(unit === "%" && { max: 1 }),
    grid: { color: colour("soft") },
    border: { display: false },
    ticks: {
      ...(!logarithmic && { maxTicksLimit: 6, precision: isWhole && !unit ? 0 : undefined }),
      maxRotation: 0,
      callback: (value) => (isShown(value) ? TICKS[unit](value) : null),
    },
  };
  return drawing.kind === "bars" ? { x: values, y: names } : { x: names, y: values };
}

function draw(canvas) {
  const drawing = JSON.parse(canvas.nextElementSibling.textContent);
  const axis = drawing.kind === "bars" ? "y" : "x";
  const addressAt = (event, chart) => {
    const [hit] = chart.getElementsAtEventForMode(event, "nearest", { intersect: true }, false);
    return hit && drawing.series[hit.datasetIndex].cells[hit.index].url;
  };
  Chart.getChart(canvas)?.destroy();
  new Chart(canvas, {
    type: drawing.kind === "lines" ? "line" : "bar",
    data: { labels: drawing.labels, datasets: drawing.series.map((series) => dataset(series, drawing)) },
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: axis,
      interaction: { mode: "index", axis, intersect: false },
      scales: scales(drawing),
      onHover: (event, _, chart) => (canvas.style.cursor = addressAt(event, chart) ? "pointer" : ""),
      onClick: (event, _, chart) => {
        const address = addressAt(event, chart);
        // On a touch screen a tap is the only way to read a bar, and the table has the links.
        if (address && matchMedia("(hover: hover)").matches) location.assign(address);
      },
      plugins: {
        legend: {
          display: drawing.series.length > 1,
          position: "bottom",
          labels: { usePointStyle: true, pointStyle: "rectRounded", boxHeight: 8, sort: (a, b) => a.datasetIndex - b.datasetIndex },
        },
        tooltip: {
          padding: 10,
          boxPadding: 4,
          callbacks: { label: (at) => `${at.dataset.label}: ${drawing.series[at.datasetIndex].cells[at.dataIndex].text}` },
        },
      },
    },
  });
}

function drawAll() {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  Chart.defaults.color = colour("muted");
  document.querySelectorAll(".chart canvas").forEach(draw);
}

drawAll();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
