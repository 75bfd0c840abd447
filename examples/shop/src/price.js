export function discount(cents, percent) {
  return Math.round((cents * (100 - percent)) / 100);
}

export function shipping(cents) {
  return cents >= 5000 ? 0 : 499;
}
