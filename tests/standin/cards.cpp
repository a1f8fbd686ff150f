// Versions, cards and their properties.
#include <cstdio>
#include <set>
#include <sstream>

#include "front.h"

namespace {
thread_local int current = 0;

std::string uuid_of(int card) {
    char text[17];
    std::snprintf(text, sizeof text, "5ca1ab1e%08x", card);
    // Some Radeon cards have none.
    return setting("STANDIN_NO_UUID", 0) ? "XX" : text;
}

// Entries are places in `cards`, or UUIDs. The first bad one ends the list.
std::vector<int> masked(const std::vector<int>& cards, const char* mask) {
    if (!mask || !*mask) return cards;
    std::vector<int> kept;
    std::istringstream entries(mask);
    for (std::string entry; std::getline(entries, entry, ',');) {
        size_t before = kept.size();
        for (size_t place = 0; place < cards.size(); ++place)
            if (entry == std::to_string(place) || entry == "GPU-" + uuid_of(cards[place]))
                kept.push_back(cards[place]);
        if (kept.size() != before + 1) return kept.resize(before), kept;
    }
    return kept;
}

Error check_card(int place) {
    if (visible_cards().empty()) return NoDevice;
    return place >= 0 && size_t(place) < visible_cards().size() ? Success : InvalidDevice;
}

template <class T>
void put(char* properties, size_t offset, T value) { std::memcpy(properties + offset, &value, sizeof value); }
}  // namespace

// As in ROCm, the masks are read once.
const std::vector<int>& visible_cards() {
    static const std::vector<int> visible = [] {
        std::vector<int> cards;
        for (int card = 0; card < engine::card_count(); ++card) cards.push_back(card);
        cards = masked(cards, std::getenv("ROCR_VISIBLE_DEVICES"));
        return masked(cards, std::getenv("HIP_VISIBLE_DEVICES"));
    }();
    return visible;
}

const Card& current_card() {
    static const Card card = engine::describe(visible_cards().at(0));  // a machine's cards are alike
    return card;
}

EXPORT hipRuntimeGetVersion(int* version) {
    MAY_FAIL();
    *version = setting("STANDIN_ROCM", 7) * 10'000'000 + 199'999;  // x.1.99999, which no real release is
    return Success;
}

EXPORT hipGetDeviceCount(int* count) {
    *count = 0;
    MAY_FAIL();
    *count = visible_cards().size();
    return *count ? Success : NoDevice;
}

EXPORT hipGetDevice(int* place) {
    MAY_FAIL();
    *place = current;
    return check_card(current);
}

EXPORT hipSetDevice(int place) {
    MAY_FAIL();
    TRY(check_card(place));
    current = place;
    return engine::select(visible_cards()[place]);
}

EXPORT hipGetDevicePropertiesR0600(char* properties, int place) {
    TRY(injected_failure("hipGetDeviceProperties"));
    TRY(check_card(place));
    const Card& card = current_card();
    // Offsets in hipDeviceProp_tR0600.
    std::memset(properties, 0, 1472);
    card.name.copy(properties, 255);
    uuid_of(visible_cards()[place]).copy(properties + 256, 16);
    put(properties, 288, card.memory_bytes);
    put(properties, 296, card.shared_bytes);
    put(properties, 308, card.wave_size);
    put(properties, 388, card.compute_units);
    put(properties, 616, card.l2_bytes);
    put(properties, 652, 1);  // managedMemory
    card.architecture.copy(properties + 1160, 255);
    return Success;
}

EXPORT hipDeviceGetPCIBusId(char* text, int length, int place) {
    MAY_FAIL();
    TRY(check_card(place));
    REQUIRE(length > 12, InvalidValue);
    std::snprintf(text, length, "0000:%02x:00.0", 0xc1 + visible_cards()[place]);
    return Success;
}

EXPORT hipDeviceCanAccessPeer(int* can, int place, int peer) {
    MAY_FAIL();
    TRY(check_card(place));
    TRY(check_card(peer));
    *can = place != peer;
    return Success;
}

EXPORT hipDeviceEnablePeerAccess(int peer, unsigned flags) {
    MAY_FAIL();
    TRY(check_card(peer));
    REQUIRE(peer != current, InvalidDevice);
    REQUIRE(flags == 0, InvalidValue);
    static std::set<std::pair<int, int>> enabled;
    REQUIRE(enabled.emplace(current, peer).second, PeerAccessAlreadyEnabled);
    return engine::enable_peer(visible_cards()[peer]);
}
