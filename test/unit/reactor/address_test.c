#include "reactor/address.h"

#include "test/unit/unit.h"

static bool holds(const char *network_text, const char *address_text)
{
    struct network network;
    struct address address;
    assert_true(address_parse_network(span_of(network_text), &network) &&
                address_parse(span_of(address_text), &address));
    return address_is_in_network(&network, &address);
}

TEST(a_network_holds_just_its_addresses)
{
    struct network network;
    assert_true(holds("192.0.2.128/25", "192.0.2.255"));
    assert_false(holds("192.0.2.128/25", "192.0.2.127"));
    assert_true(holds("192.0.2.7", "::ffff:192.0.2.7"));
    assert_false(holds("0.0.0.0/0", "2001:db8::1"));
    assert_true(holds("2001:db8::/33", "[2001:db8:7fff::1]"));
    assert_false(holds("2001:db8::/33", "2001:db8:8000::1"));
    assert_false(address_parse_network(SPAN("192.0.2.0/33"), &network));
    assert_false(address_parse_network(SPAN("192.0.2.0/"), &network));
}
