export const PACK_ERRORS = {
  'binding-invalid': {
    cause: 'A binding is malformed, or lacks a pin, slice or reference that its gates need.',
    remedy: 'Correct it, or pass `packs` so that it is made for you.',
  },
  'binding-untrusted': {
    cause: 'A binding does not have the digest that the operator trusts.',
    remedy: 'Use the trusted binding.',
  },
  'floor-loosened': {
    cause: 'A parameter, slice list or ceiling asks less than a floor.',
    remedy: 'Leave it out or tighten it. Only a person can lower a floor.',
  },
  'floor-omitted': {
    cause: 'A whole binding lacks a gate of a floor.',
    remedy: "Add the floor's pack, or pass `packs`.",
  },
  'manifest-invalid': {
    cause: "A bundle's `manifest.json` is malformed.",
    remedy: 'Check it with `gatewright validate`.',
  },
  'pack-ambiguous': { cause: 'A short name fits several packs.', remedy: 'Give the full id.' },
  'pack-duplicate': { cause: 'Two different packs have one id.', remedy: 'Rename one.' },
  'pack-impersonation': {
    cause: 'A pack or bundle claims an id that does not belong to its place.',
    remedy: 'Give it the id that the message asks for.',
  },
  'pack-invalid': {
    cause: 'A pack is malformed, or its gates, metrics and parameters disagree.',
    remedy: 'Correct what the message lists.',
  },
  'pack-loosens-parent': {
    cause: 'A child pack asks less than its parent.',
    remedy: 'Tighten the field that the message names.',
  },
  'pack-shadows-shipped': { cause: 'A pack has the name of one from the first release.', remedy: 'Rename yours.' },
  'pack-unknown': {
    cause: 'No pack has that name, or its file did not load.',
    remedy: '`gatewright packs` lists the packs and the files that failed.',
  },
  'parameter-ambiguous': {
    cause: 'A short name fits parameters of several packs, or a parameter is given twice.',
    remedy: 'Give the full name, once.',
  },
  'parameter-invalid': {
    cause: "A value is outside its parameter's range.",
    remedy: 'Use a value in the range that the message gives.',
  },
  'parameter-missing': { cause: 'A parameter has no default and no value.', remedy: 'Give it a value.' },
  'parameter-unknown': { cause: 'None of the packs has that parameter.', remedy: 'Use one that the message lists.' },
  'pin-mismatch': {
    cause: 'A pinned pack or provider is not the one that is here.',
    remedy: 'Review the change, then pin or evaluate again.',
  },
  'provider-attestation-mismatch': {
    cause: 'A review of a bundle provider is for other code, or is dated in the future.',
    remedy: 'Review the code that is there, and record its digest.',
  },
  'provider-budget-exceeded': {
    cause: 'A bundle provider used too much memory or wrote too much.',
    remedy: 'Make it use less, or give it fewer rows.',
  },
  'provider-disabled': {
    cause: 'The server may not run bundle providers.',
    remedy: 'Start it with `--allow-bundle-providers`.',
  },
  'provider-duplicate': { cause: 'Two providers have one id.', remedy: 'Give yours another id.' },
  'provider-external-forbidden': {
    cause: 'A bundle provider imports something other than its own modules.',
    remedy: "Put that code in the provider's folder.",
  },
  'provider-invalid': {
    cause: 'A provider given to the library is malformed.',
    remedy: 'Correct the field that the message names.',
  },
  'provider-invalid-module': {
    cause: "A bundle provider's module is missing, or disagrees with its manifest.",
    remedy: 'Export the id, version and metrics that the manifest gives.',
  },
  'provider-missing-attestation': {
    cause: "A bundle provider's review file is missing or malformed.",
    remedy: 'Commit a valid review file.',
  },
  'provider-oversize': {
    cause: 'A bundle provider has too many modules or too much code.',
    remedy: 'Make it smaller.',
  },
  'provider-rejected': {
    cause: 'A bundle provider threw, or returned metrics that it does not declare.',
    remedy: 'Correct the provider or its rows.',
  },
  'provider-timeout': { cause: 'A bundle provider ran too long.', remedy: 'Make it faster, or give it fewer rows.' },
  'provider-unknown': {
    cause: 'A binding pins a provider that is not loaded.',
    remedy: 'Enable its bundle, or correct the id.',
  },
  'provider-unregistered': {
    cause: 'The policy does not allowlist this code of a bundle provider.',
    remedy: 'Review the code, then add its digest to `gates.providers`.',
  },
  'registry-invalid': {
    cause: 'A library call got something other than a `GateRegistry`.',
    remedy: 'Pass a `GateRegistry`.',
  },
};
