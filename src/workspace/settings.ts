/** The operator's flags. No tool argument reaches these. */
export interface Settings {
  root: string;
  state?: string | undefined;
  policy?: string | undefined;
  trustedRef?: string | undefined;
  key?: string | undefined;
  keyPem?: string | undefined;
  packDirs?: readonly string[] | undefined;
  changeId?: string | undefined;
  allowCommands?: boolean | undefined;
  allowBundleProviders?: boolean | undefined;
}
