// The page joins report_*.mjs into one module, so each sees the others' exports without importing them.
declare const Profile: typeof import("./report_data.mjs").Profile;
declare const View: typeof import("./report_data.mjs").View;
declare const Page: typeof import("./report_data.mjs").Page;
declare const Flame: typeof import("./report_flame.mjs").Flame;
declare const Timeline: typeof import("./report_timeline.mjs").Timeline;
declare const Sites: typeof import("./report_sites.mjs").Sites;
type Frame = import("./report_data.mjs").Frame;
type Entry = import("./report_data.mjs").Entry;
type Share = import("./report_data.mjs").Share;
