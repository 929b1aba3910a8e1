#include "preload/runtimes/node/v8_api.h"

#include "preload/process/symbols.h"

struct v8_api v8;

bool v8_api_find(void) {
    v8 = (struct v8_api){
        symbol_find(
            "_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_12JitCodeEventEE"),
        symbol_find("_ZNK2v813UnboundScript5GetIdEv"),
        symbol_find("_ZN2v813UnboundScript13GetLineNumberEi"),
        symbol_find("_ZN2v813UnboundScript19GetSourceMappingURLEv"),
        symbol_find("_ZNK2v85Value12FullIsStringEv"),
        symbol_find("_ZNK2v86String6LengthEv"),
        symbol_find("_ZNK2v86String11WriteUtf8V2EPNS_7IsolateEPcmiPm"),
    };
    if (!v8.write_utf8) v8.write_utf8 = symbol_find("_ZNK2v86String9WriteUtf8EPNS_7IsolateEPciPii");
    return v8.set_code_event_handler && v8.script_id && v8.script_line && v8.script_link && v8.is_string &&
           v8.string_length && v8.write_utf8;
}
