prompts: ["{{ticket}}"]
providers:
  - { id: "file://router.mjs", label: old, config: { version: old } }
  - { id: "file://router.mjs", label: new, config: { version: new } }
tests: file://tickets.mjs
