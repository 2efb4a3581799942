/* How a handler ends its turn, for HTTP requests and gRPC calls alike.
 *
 * A handler that cannot finish returns AGAIN or PARKED, and is later run again from its start: there
 * is no second path for "later". What it must remember between runs goes in the exchange's `state`. */
#pragma once

enum outcome {
    FAILED, /* the error is set, and whatever was written is dropped. Equal to false */
    DONE,   /* send the reply. Equal to true */
    AGAIN,  /* a slice of the work is done: run again after others have had a turn */
    PARKED, /* only as the result of request_park or call_park */
};
