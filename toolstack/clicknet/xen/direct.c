/*
 * Makes, finds and removes clicknet's domains with Xen's own libraries, which is many times faster than xl.
 *
 *   builder survey           prints a line with the free memory in KiB and the number of cores; one with Xen's
 *                            command line; and "DOMID UUID STATE NS" for each domain, where STATE is "alive" or "ended",
 *                            and NS the processor time that it has had
 *   builder destroy DOMID... removes the domains and their xenstore keys
 *   builder make IMAGE       reads "DOMID UUID KIB CAP CORE NAME" lines, and prints a DOMID for each.
 *                            DOMID 0 builds a new domain, and any other renames that one. CAP 0 and CORE -1 set
 *                            no limit. NAME is the rest of the line, and may hold spaces.
 *
 * A UUID is 32 hexadecimal digits. At the first failure it prints the cause on standard error, and exits with 1.
 */
#define __XEN_TOOLS__ 1
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <xenctrl.h>
#include <xenguest.h>
#include <xenstore.h>

/* The guest reads the machine's own time-stamp counter, which is the lab's clock. */
#define TSC_NATIVE 2
#define EVENT_PORTS 16
#define NAME_KEY "/local/domain/%u/name"
#define NAMES_AT_ONCE 64

struct guest {
    uint32_t domid;
    xen_domain_handle_t uuid;
    char name[256];
    unsigned long kib;
    int cap, core;
};

static xc_interface *xen;
static const char *name_in_hand = "";

static void check(int is_ok, const char *step)
{
    if (!is_ok) {
        fprintf(stderr, "%s%s%s: %s\n", name_in_hand, *name_in_hand ? ": " : "", step, strerror(errno));
        exit(1);
    }
}

#define CALL(function, ...) check(function(__VA_ARGS__) >= 0, #function)

static struct xs_handle *open_store(void)
{
    struct xs_handle *store = xs_open(0);
    check(store != NULL, "cannot reach xenstored");
    return store;
}

static void list(void)
{
    static xc_domaininfo_t domains[256];
    uint32_t next = 1;
    int count;
    while ((count = xc_domain_getinfolist(xen, next, 256, domains)) > 0) {
        for (xc_domaininfo_t *domain = domains; domain < domains + count; domain++) {
            printf("%u ", domain->domain);
            for (size_t byte = 0; byte < sizeof domain->handle; byte++)
                printf("%02x", domain->handle[byte]);
            int has_ended = domain->flags & (XEN_DOMINF_dying | XEN_DOMINF_shutdown);
            printf(" %s %llu\n", has_ended ? "ended" : "alive", (unsigned long long)domain->cpu_time);
        }
        next = domains[count - 1].domain + 1;
    }
    check(count == 0, "xc_domain_getinfolist");
}

static void survey(void)
{
    xc_physinfo_t machine = {0};
    CALL(xc_physinfo, xen, &machine);
    unsigned long long pages = machine.free_pages + machine.scrub_pages - machine.outstanding_pages;
    printf("%llu %u\n", pages * (XC_PAGE_SIZE / 1024), machine.nr_cpus);
    xen_commandline_t command_line = {0};
    CALL(xc_version, xen, XENVER_commandline, command_line);
    printf("%.*s\n", (int)sizeof command_line, command_line);
    list();
}

/* The keys go first, so that whoever is interrupted here leaves a domain by which to find the rest. */
static void destroy(char **domids)
{
    struct xs_handle *store = open_store();
    for (; *domids; domids++) {
        char path[64];
        uint32_t domid = strtoul(*domids, NULL, 10);
        errno = EINVAL;
        check(domid > 0, *domids);
        snprintf(path, sizeof path, "/local/domain/%u", domid);
        check(xs_rm(store, XBT_NULL, path) || errno == ENOENT, "xs_rm");
        check(xc_domain_destroy(xen, domid) == 0 || errno == ESRCH, "xc_domain_destroy");
    }
}

/* Unmapping a guest's page traps into Xen, unless the whole process is ending. So that is left until then. */
static void keep_kernel_mapped(struct xc_dom_image *dom)
{
    for (struct xc_dom_phys **link = &dom->phys_pages; *link; link = &(*link)->next) {
        if ((*link)->first == dom->kernel_seg.pfn && (*link)->count == dom->kernel_seg.pages) {
            *link = (*link)->next;
            return;
        }
    }
}

/* Leaves the domain paused. */
static void build(struct guest *guest, const void *image, size_t image_bytes)
{
    struct xen_domctl_createdomain config = {
        .max_vcpus = 1,
        .max_evtchn_port = EVENT_PORTS - 1,
        .max_grant_frames = 1,
        .max_maptrack_frames = 0,
#ifdef XEN_DOMCTL_GRANT_version
        .grant_opts = XEN_DOMCTL_GRANT_version(1),
#endif
    };
    memcpy(config.handle, guest->uuid, sizeof config.handle);
    CALL(xc_domain_create, xen, &guest->domid, &config);
    CALL(xc_domain_max_vcpus, xen, guest->domid, 1);
    CALL(xc_domain_setmaxmem, xen, guest->domid, guest->kib);
    CALL(xc_domain_set_tsc_info, xen, guest->domid, TSC_NATIVE, 0, 0, 0);

    struct xc_dom_image *dom = xc_dom_allocate(xen, "lab", NULL);
    check(dom != NULL, "xc_dom_allocate");
    dom->container_type = XC_DOM_PV_CONTAINER;
    CALL(xc_dom_kernel_mem, dom, image, image_bytes);
    CALL(xc_dom_boot_xen_init, dom, xen, guest->domid);
    CALL(xc_dom_parse_image, dom);
    CALL(xc_dom_mem_init, dom, guest->kib / 1024);
    CALL(xc_dom_boot_mem_init, dom);
    CALL(xc_dom_build_image, dom);
    keep_kernel_mapped(dom);
    CALL(xc_dom_boot_image, dom);
    xc_dom_release(dom);
}

static void limit(const struct guest *guest)
{
    if (guest->core >= 0) {
        xc_cpumap_t cores = xc_cpumap_alloc(xen);
        check(cores != NULL && guest->core < xc_get_max_cpus(xen), "xc_cpumap_alloc");
        xc_cpumap_setcpu(guest->core, cores);
        CALL(xc_vcpu_setaffinity, xen, guest->domid, 0, cores, NULL, XEN_VCPUAFFINITY_HARD);
        free(cores);
    }
    if (guest->cap > 0) {
        /* A weight of 0 leaves it as it is. Only the scheduler in use accepts its call. */
        struct xen_domctl_sched_credit2 credit2 = {.cap = guest->cap};
        struct xen_domctl_sched_credit credit = {.cap = guest->cap};
        check(xc_sched_credit2_domain_set(xen, guest->domid, &credit2) == 0 ||
                  xc_sched_credit_domain_set(xen, guest->domid, &credit) == 0,
              "cannot cap its processor time, which needs the scheduler credit or credit2");
    }
}

static int read_guest(struct guest *guest)
{
    char uuid[33];
    if (scanf("%u %32s %lu %d %d%*c%255[^\n]", &guest->domid, uuid, &guest->kib, &guest->cap, &guest->core,
              guest->name) != 6)
        return 0;
    for (size_t byte = 0; byte < sizeof guest->uuid; byte++)
        sscanf(uuid + 2 * byte, "%2hhx", &guest->uuid[byte]);
    return 1;
}

/* Without waiting for each reply, which would cost two context switches a guest. */
static void name_together(int store, const struct guest *guests, size_t count)
{
    char requests[NAMES_AT_ONCE * (sizeof(struct xsd_sockmsg) + 64 + sizeof guests->name)], *end = requests;
    for (const struct guest *guest = guests; guest < guests + count; guest++) {
        struct xsd_sockmsg head = {.type = XS_WRITE};
        head.len = sprintf(end + sizeof head, NAME_KEY "%c%s", guest->domid, 0, guest->name);
        end = (char *)memcpy(end, &head, sizeof head) + sizeof head + head.len;
    }
    check(write(store, requests, end - requests) == end - requests, "cannot write to xenstored");
    /* Each reply is "OK", or else a longer error. */
    size_t size = sizeof(struct xsd_sockmsg) + sizeof "OK";
    check(recv(store, requests, count * size, MSG_WAITALL) == (ssize_t)(count * size), "cannot read from xenstored");
    for (size_t index = 0; index < count; index++) {
        name_in_hand = guests[index].name;
        errno = EIO;
        check(!memcmp(requests + (index + 1) * size - sizeof "OK", "OK", sizeof "OK"), "xenstored refused its name");
    }
}

static void name(const struct guest *guests, size_t count)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", xs_daemon_socket());
    int direct = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(direct, (struct sockaddr *)&address, sizeof address) == 0) {
        for (size_t done = 0; done < count; done += NAMES_AT_ONCE)
            name_together(direct, guests + done, count - done < NAMES_AT_ONCE ? count - done : NAMES_AT_ONCE);
        return;
    }
    /* xenstore may run in a domain of its own. */
    struct xs_handle *store = open_store();
    for (const struct guest *guest = guests; guest < guests + count; guest++) {
        char path[64];
        name_in_hand = guest->name;
        snprintf(path, sizeof path, NAME_KEY, guest->domid);
        check(xs_write(store, XBT_NULL, path, guest->name, strlen(guest->name)), "xs_write");
    }
}

static void make(const char *image_path)
{
    struct stat file;
    int descriptor = open(image_path, O_RDONLY);
    check(descriptor >= 0 && fstat(descriptor, &file) == 0, image_path);
    const void *image = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    check(image != MAP_FAILED, image_path);

    static struct guest guests[DOMID_FIRST_RESERVED];
    struct guest *end = guests;
    for (; end < guests + DOMID_FIRST_RESERVED && read_guest(end); end++) {
        int is_new = end->domid == 0;
        name_in_hand = end->name;
        if (is_new)
            build(end, image, file.st_size);
        else
            CALL(xc_domain_sethandle, xen, end->domid, end->uuid);
        limit(end);
        printf("%u\n", end->domid);
        if (is_new) {
            CALL(xc_domain_unpause, xen, end->domid);
            check(fflush(stdout) == 0, "standard output");
        }
    }
    check(fflush(stdout) == 0, "standard output");

    /* Only xl needs the names, so they are written while the guests are being configured. */
    name(guests, end - guests);
}

int main(int count, char **arguments)
{
    xen = xc_interface_open(NULL, NULL, 0);
    check(xen != NULL, "cannot reach Xen");
    if (count == 2 && strcmp(arguments[1], "survey") == 0)
        survey();
    else if (count >= 2 && strcmp(arguments[1], "destroy") == 0)
        destroy(arguments + 2);
    else if (count == 3 && strcmp(arguments[1], "make") == 0)
        make(arguments[2]);
    else
        return 2;
    return 0;
}
