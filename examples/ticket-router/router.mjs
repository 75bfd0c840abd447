// Stands in for a model, so that the example needs no key. The new version knows two more words.
const WORDS = {
  billing: ['invoice', 'charged', 'receipt'],
  delivery: ['parcel', 'courier', 'tracking'],
  account: ['password', 'login', 'profile'],
  returns: ['return', 'refund', 'exchange'],
};
const NEW_WORDS = { billing: ['card'], delivery: ['late'] };

export default class Router {
  constructor({ config }) {
    this.version = config.version;
  }

  id() {
    return `router-${this.version}`;
  }

  callApi(ticket) {
    const wordsFor = (topic) => [...WORDS[topic], ...((this.version === 'new' && NEW_WORDS[topic]) || [])];
    const topic = Object.keys(WORDS).find((one) => wordsFor(one).some((word) => ticket.includes(word)));
    return { output: topic ?? 'unknown' };
  }
}
