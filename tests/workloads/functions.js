// Makes and drops as many functions as its argument says, as a template engine does.
"use strict";

for (let i = 0; i < Number(process.argv[2]); i++) new Function("a", `return a * ${i} + Buffer.allocUnsafeSlow(100).length`)(0);
