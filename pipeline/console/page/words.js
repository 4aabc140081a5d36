export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A whole number. The first use of toLocaleString takes as long as drawing the list. */
export const count = (number) => String(number).replace(/\B(?=(\d{3})+$)/g, ",");

export function clock(hours) {
  const minutes = Math.round(hours * 60);
  return `${Math.floor(minutes / 60) % 12 || 12}:${String(minutes % 60).padStart(2, "0")}`;
}

export function distance(metres) {
  const size = Math.abs(metres);
  if (size >= 1000) {
    return `${(metres / 1000).toFixed(2)} km`;
  }
  return `${metres.toFixed(size < 100 ? 1 : 0)} m`;
}

export const millimetres = (mm) => (mm === null ? "" : `${mm.toFixed(2)} mm`);

/** Only all or nothing reads as 100% or 0%. */
export function percent(share) {
  if (share === 0 || share === 1) {
    return `${share * 100}%`;
  }
  return `${Math.min(Math.max(share * 100, 0.01), 99.99).toFixed(2)}%`;
}
