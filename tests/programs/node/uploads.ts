// Keeps 60 blocks of 1 MB under handleUpload, on line 19, and keepUpload, on line 15. With KILL it then kills
// itself. Nothing of this text belongs in a profile: PRIVATE-IN-A-COMMENT, naïve 日本語 😀.
interface Entry {
    id: number;
    body: Buffer;
}
type Store = Entry[];

const store: Store = [];
const label: string = "PRIVATE-IN-A-STRING";

class Uploads {
    // The compiled text has no line for this one.
    keepUpload(id: number): void {
        store.push({ id, body: Buffer.alloc(1_000_000, label) });
    }
}
function handleUpload(id: number): void {
    new Uploads().keepUpload(id);
}
for (let i = 0; i < 60; i++) handleUpload(i);
if (process.env.KILL) process.kill(process.pid, "SIGKILL");
