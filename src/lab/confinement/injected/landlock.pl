# Arguments: the number of prctl, the paths that stay writable, "--", and a command. See landlock(7).
use strict;

my ($create_ruleset, $add_rule, $restrict_self, $prctl) = (444, 445, 446, 0 + shift);
my ($o_path, $no_new_privileges, $file_rights) = (010000000, 38, 0x4002);

my $abi = syscall($create_ruleset, 0, 0, 1);
# Every right to write, with moving from ABI 2 and truncating from ABI 3. From ABI 6, no signal gets out either.
my $rights = 0x1ff2 | ($abi >= 2 ? 0x2000 : 0) | ($abi >= 3 ? 0x4000 : 0);
my $handled = pack('Q3', $rights, 0, $abi >= 6 ? 3 : 0);
my $ruleset = syscall($create_ruleset, $handled, length $handled, 0);

while ((my $path = shift) ne '--') {
    sysopen(my $file, $path, $o_path) or next;
    my $rule = pack('Ql', -d $file ? $rights : $rights & $file_rights, fileno $file);
    syscall($add_rule, $ruleset, 1, $rule, 0);
}
syscall($prctl, $no_new_privileges, 1, 0, 0, 0);
syscall($restrict_self, $ruleset, 0) == 0 or die "Landlock: $!\n";
exec { $ARGV[0] } @ARGV or die "$ARGV[0]: $!\n";
