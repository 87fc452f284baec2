// Quantities, in the units of the command line.

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

function scaled(value, units) {
  const rounded = Number(value.toPrecision(3));
  const step = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log10(rounded || 1) / 3)));
  return threeDigits.format(rounded / 1000 ** step) + units[step];
}

export const rate = (bps) => scaled(bps, ["bit", "kbit", "Mbit", "Gbit", "Tbit"]);
export const micros = (us) => (us ? scaled(us, ["us", "ms", "s"]) : "0s");
export const amount = (number) => scaled(number, ["", "k", "M", "G"]);
export const whole = (number) => number.toLocaleString("en");
export const percent = (fraction) => `${threeDigits.format(100 * fraction)}%`;
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
