# Builds and drops many small hashes, as a log parser does.
use strict;
use warnings;

my %kept;
for my $round (1 .. 12) {
    my %records;
    $records{"key-$round-$_"} = { id => $_, name => "name $_" x 3, tags => [ "a$_", "b$_" ] } for 1 .. 50_000;
    $kept{$round} = $records{"key-$round-1"};
}
print scalar(keys %kept), "\n";
