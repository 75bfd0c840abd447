// Two hundred made-up tickets. In each topic the last subject is rare, and is the hard one.
const SUBJECTS = {
  billing: ['my invoice', 'being charged twice', 'a receipt', 'my card'],
  delivery: ['my parcel', 'the courier', 'the tracking page', 'a late box'],
  account: ['my password', 'the login page', 'my profile', 'my email address'],
  returns: ['a return', 'my refund', 'an exchange', 'a broken lamp'],
};
const TOPICS = Object.keys(SUBJECTS);

export default function tickets() {
  return Array.from({ length: 200 }, (_, at) => {
    const topic = TOPICS[at % TOPICS.length];
    const subject = SUBJECTS[topic][at % 25 === 24 ? 3 : at % 3];
    return {
      vars: { ticket: `Order ${1001 + at}: I need help with ${subject}.` },
      metadata: { topic },
      assert: [{ type: 'equals', value: topic }],
    };
  });
}
