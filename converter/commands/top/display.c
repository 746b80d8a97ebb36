#include "converter/commands/top/display.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/service.h"
#include "converter/commands/top/screen.h"

void display_clear(Display *display)
{
	display_close(display);
	view_clear(&display->view);
	messages_clear(&display->messages);
	g_free(display->title);
}

void display_draw(Display *display)
{
	if (!terminal_is_taken(display->terminal))
		return;
	messages_read(&display->messages, terminal_own_messages(display->terminal));
	g_autofree char *message = messages_last_line(&display->messages);

	screen_draw(&display->view, display->title, message);
}

static void print(Display *display)
{
	const Reading *reading = display->view.reading;
	g_autofree char *summary = reading_describe(reading);
	g_autoptr(GString) text = g_string_append_c(g_string_new(summary), '\n');

	display->printed.by_total = display->view.table.by_total;
	display->printed.columns = terminal_output_columns();
	if (reading->ranking && reading->ranking->whole)
		table_add_functions(text, reading->ranking, &display->printed);
	g_string_append_c(text, '\n');
	if (!display->failure && !service_write(STDOUT_FILENO, (uint8_t *)text->str, text->len))
		display->failure = errno;
}

void display_show(Display *display, Reading *reading)
{
	view_set_reading(&display->view, reading);
	if (display->terminal)
		display_draw(display);
	else
		print(display);
}

void display_close(Display *display)
{
	g_clear_pointer(&display->terminal, terminal_free);
	messages_release(&display->messages);
}
