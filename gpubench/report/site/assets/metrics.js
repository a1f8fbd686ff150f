// The ways to show a case's value. Rates are derived from the time.
"use strict";

function metricsOf(testCase) {
  const rate = (key, label, unit, perSecond) => perSecond && {
    key, label, unit,
    of: (seconds) => perSecond / seconds,
    text: (seconds) => (unit === "%" && seconds > 0 ? `${(perSecond / seconds).toFixed(1)}%` : quantity(perSecond / (seconds ?? NaN), unit)),
  };
  const { unit } = testCase;
  return [
    { key: "value", label: unit === "seconds" ? "Time" : "Value", unit, of: (value) => value, text: (value) => quantity(value, unit) },
    rate("tflops", "TFLOP/s", "TFLOP/s", testCase.tflops),
    rate("traffic", testCase.copied ? "GB/s traffic" : "GB/s", "GB/s", testCase.traffic),
    rate("copied", "GB/s copied", "GB/s", testCase.copied),
    rate("peak", "Share of peak", "%", 100 * testCase.peak),
  ].filter(Boolean);
}

const METRIC_HINTS = {
  traffic: "read plus written",
  copied: "each byte counted once",
  peak: "of the roofline",
};

function metricOf(testCase, key) {
  return metricsOf(testCase).find((metric) => metric.key === key);
}

/** The rate that people quote for such a case. */
function usualRate(testCase) {
  return (testCase.bytes ? null : metricOf(testCase, "tflops")) ?? metricOf(testCase, "traffic");
}

/** The newest level over the first that was measured in the same way. */
function overallRatio(testCase) {
  const segments = testCase.stretches.at(-1);
  return segments ? ratioOf(testCase, segments[0][2], segments.at(-1)[2]) : null;
}
