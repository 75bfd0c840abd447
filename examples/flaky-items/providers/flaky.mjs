const observe = (items) => ({
  n: items.length,
  events: items.filter(({ outcomes }) => new Set(outcomes).size > 1).length,
});

export const provider = {
  id: 'flaky.items/v1',
  version: '1.0.0',
  description: 'Items whose outcome changes between repeated runs.',
  metrics: {
    flaky: { kind: 'proportion', description: 'Of the items that ran at least twice, those with both outcomes.' },
  },
  compute(records) {
    const items = new Map();
    for (const { item, slice = 'default', ok } of records) {
      if (item === undefined || typeof ok !== 'boolean') throw new Error('each record needs "item" and a boolean "ok"');
      if (!items.has(item)) items.set(item, { slice, outcomes: [] });
      items.get(item).outcomes.push(ok);
    }
    // One run says nothing about stability.
    const repeated = [...items.values()].filter(({ outcomes }) => outcomes.length > 1);
    const slices = [...new Set(repeated.map(({ slice }) => slice))];
    const bySlice = Object.fromEntries(
      slices.map((name) => [name, observe(repeated.filter(({ slice }) => slice === name))]),
    );
    return { metrics: { flaky: { bySlice, pooled: observe(repeated) } } };
  },
};
