import * as z from 'zod';

/** The strongest first. */
export const CONFINEMENT_LEVELS = ['bubblewrap', 'landlock', 'sandbox-exec', 'none'] as const;
export type ConfinementLevel = (typeof CONFINEMENT_LEVELS)[number];

/** What an operator may choose for the trials that could do harm, on a machine that cannot confine them. */
export const UNCONFINED_CHOICES = ['run', 'skip'] as const;
export type UnconfinedChoice = (typeof UNCONFINED_CHOICES)[number];

const hostPath = z
  .string()
  .max(1024)
  .regex(/^~?\/+[^/]/, 'expected a path below / or ~/; the home folder itself is never granted')
  .refine((text) => !/(^|\/)\.\.?(\/|$)/.test(text), 'expected a path without "." or ".."');

/** What trials may reach besides their own folders. Faulty code reaches it too. */
export const grantsSchema = z.strictObject({
  /** Folders and files to write. */
  paths: z.array(hostPath).optional(),
  /** Unix sockets to connect to. */
  sockets: z.array(hostPath).optional(),
  /** The host's network, with the services on its loopback. */
  network: z.boolean().optional(),
  /** Variables that look like secrets. */
  variables: z.array(z.string().regex(/^\w+$/, 'expected the name of a variable')).optional(),
});

export type Grants = z.infer<typeof grantsSchema>;
